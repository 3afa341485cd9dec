#!/usr/bin/env bash
# Mix the test sentences with noise
. "$(dirname "$0")/../path.sh"
. "$utils/stage.sh"
reads "$data/test" "$data/noise"
writes "$data/test_noisy"

"$steps/mix_data.sh" --noise-dir "$data/noise" --snrs "$snrs" --test-size "$test_size" "$data/test" "$data/test_noisy"
