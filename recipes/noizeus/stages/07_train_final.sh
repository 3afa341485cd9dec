#!/usr/bin/env bash
# Train exp/final, on no test material
. "$(dirname "$0")/../path.sh"
. "$utils/stage.sh"
reads "$data/spare"
writes "$exp/train_final" "$exp/final"

"$steps/train_nmf.sh" --rank "$rank" --mixtures "$mixtures" --noise-dir "$train_noise_dir" \
  "$data/spare" "$exp/train_final"
speechenh-tool model bundle "$exp/train_final"/*.npz --out "$exp/final" \
  --trained-on "NOIZEUS sp26 to sp30, and the noise that each model lists"
