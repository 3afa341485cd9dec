#!/usr/bin/env bash
# Mix the test sentences with noise
. "$(dirname "$0")/../path.sh"
. "$utils/stage.sh"
noise=${noise_dir:-$recipe/corpus/noise}
reads "$data/test" "$data/train" "$noise"
writes "$data/test_noisy"

"$steps/mix_data.sh" --noise-dir "$noise" --noises "$noises" --snrs "$snrs" --test-size "$test_size" \
  --babble-from "$data/train" "$data/test" "$data/test_noisy"
