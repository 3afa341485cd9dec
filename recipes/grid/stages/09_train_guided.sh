#!/usr/bin/env bash
# Train each speaker's guided filter
. "$(dirname "$0")/../path.sh"
. "$utils/stage.sh"
. "$recipe/local/common.sh"
reads "$data/corpus" "$exp/models"
writes "$exp/guided"

read_sets
for speaker in "${whole_sets[@]}"; do
  hmm=
  # Guidance decodes with a fixed window, so with the paper's it fits the shipped HMMs to the speaker instead.
  if [ "$window" = fixed ]; then hmm=$exp/models/$speaker/tri/final.npz; fi
  "$steps/train_guided.sh" --train-config "$train_config" --steps "$train_steps" --seed "$seed" --device "$device" \
    --ngpu "$ngpu" --noise-dir "$train_noise_dir" --hmm "$hmm" "$data/corpus/$speaker/train" "$exp/guided/$speaker"
done
