#!/usr/bin/env bash
# Train the frame classifier from scratch
. "$(dirname "$0")/../path.sh"
. "$utils/stage.sh"
reads "$data/train"
writes "$exp/classifier"

"$steps/train_classifier.sh" --from-scratch true --steps "$classifier_steps" --noise-dir "$train_noise_dir" \
  "$data/train" "$exp/classifier"
