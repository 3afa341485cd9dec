#!/usr/bin/env bash
# Mix the test sentences with noise
. "$(dirname "$0")/../path.sh"
. "$utils/stage.sh"
. "$recipe/local/common.sh"
reads "$data/corpus"
writes "$data/mixed"

read_sets
for set in "${sets[@]}"; do
  "$steps/mix_data.sh" --noise-dir "$noise_dir" --noises "clean,$noises" --snrs "$snrs" \
    --babble-from "$data/corpus/talkers" "$data/corpus/$set/test" "$data/mixed/$set"
done
