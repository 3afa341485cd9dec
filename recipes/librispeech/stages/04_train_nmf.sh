#!/usr/bin/env bash
# Train the NMF methods
. "$(dirname "$0")/../path.sh"
. "$utils/stage.sh"
reads "$data/train"
writes "$exp/nmf"

"$steps/train_nmf.sh" --noise-dir "$train_noise_dir" --mixtures "$mixtures" "$data/train" "$exp/nmf"
