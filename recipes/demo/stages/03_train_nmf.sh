#!/usr/bin/env bash
# Train the NMF paper's methods
. "$(dirname "$0")/../path.sh"
. "$utils/stage.sh"
reads "$data/train"
writes "$exp/nmf"

"$steps/train_nmf.sh" --noise-dir "$train_noise_dir" --rank "$rank" --mixtures "$mixtures" "$data/train" "$exp/nmf"
