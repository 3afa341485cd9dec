#!/usr/bin/env bash
# Train the guided filter
. "$(dirname "$0")/../path.sh"
. "$utils/stage.sh"
reads "$data/train" "$exp/resynth/resynth.npz"
writes "$exp/guided"

"$steps/train_guided.sh" --steps "$train_steps" --seed "$seed" --device "$device" --noise-dir "$train_noise_dir" \
  --hmm "$exp/resynth/resynth.npz" "$data/train" "$exp/guided"
