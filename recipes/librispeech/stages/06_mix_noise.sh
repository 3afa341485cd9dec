#!/usr/bin/env bash
# Mix the held-out speakers with noise
. "$(dirname "$0")/../path.sh"
. "$utils/stage.sh"
reads "$data/test"
writes "$data/test_noisy"

"$steps/mix_data.sh" --noise-dir "$noise_dir" --noises "$noises" --snrs "$snrs" --test-size "$test_size" \
  --babble-from "$data/test" "$data/test" "$data/test_noisy"
