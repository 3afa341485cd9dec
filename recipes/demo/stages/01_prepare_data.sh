#!/usr/bin/env bash
# Read the corpus and hold out every fifth sentence
. "$(dirname "$0")/../path.sh"
. "$utils/stage.sh"
speech=${corpus:-$recipe/corpus/speech}
reads "$speech"
writes "$data/all" "$data/train" "$data/test"

speechenh-tool data import "$speech" "$data/all"
speechenh-tool data hold-out "$data/all" "$data/train" "$data/test" --every 5
