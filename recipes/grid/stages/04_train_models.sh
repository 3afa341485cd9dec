#!/usr/bin/env bash
# Train monophones, tied triphones and word models from a flat start
. "$(dirname "$0")/../path.sh"
. "$utils/stage.sh"
. "$recipe/local/common.sh"
reads "$data/corpus" "$data/train"
writes "$exp/models"

train_models() {
  set=$1
  "$steps/train_mono.sh" --lexicon "$recipe/conf/lexicon.txt" --gaussians "$mono_gaussians" --passes "$passes" \
    "$data/train/$set" "$exp/models/$set/mono"
  "$steps/train_triphones.sh" --questions "$recipe/conf/questions.txt" --leaves "$leaves" --gaussians "$gaussians" \
    --passes "$passes" "$exp/models/$set/mono/final.npz" "$data/train/$set" "$exp/models/$set/tri"
  if [[ $set = *-trimmed ]]; then return; fi
  "$steps/train_mono.sh" --whole-words true --states 16 --gaussians "$gaussians" --passes "$passes" \
    --lexicon "$recipe/conf/lexicon.txt" "$data/train/$set" "$exp/models/$set/word"
}

read_sets
for_sets train_models "${sets[@]}"
