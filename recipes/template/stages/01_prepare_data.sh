#!/usr/bin/env bash
# Read the corpus and hold out a test set
. "$(dirname "$0")/../path.sh"
. "$utils/stage.sh"
[ -n "$corpus" ] || die "give --corpus DIR: a Kaldi data directory, or a folder of audio"
reads "$recipe/local"
writes "$data/all" "$data/train" "$data/test"

"$recipe/local/prepare.sh" "$corpus" "$data/all"
speechenh-tool data hold-out "$data/all" "$data/train" "$data/test" --speakers "$test_speakers"
