#!/usr/bin/env bash
# Train and run parts likewise, and once without the further noise
. "$(dirname "$0")/../path.sh"
. "$utils/stage.sh"
reads "$data/test" "$data/noise" "$data/test_noisy"
writes "$exp/parts"

inputs=("$data/test" "$data/noise" "$data/test_noisy")
"$steps/cross_validate_nmf.sh" --ranks "$rank${sweep:+,$sweep}" --mixtures "$mixtures" \
  --train-noise-dir "$train_noise_dir" "${inputs[@]}" "$exp/parts"
if [ -n "$train_noise_dir" ]; then
  "$steps/cross_validate_nmf.sh" --ranks "$rank" --mixtures "$mixtures" --scenarios unseen \
    "${inputs[@]}" "$exp/parts/no_train_noise"
fi
