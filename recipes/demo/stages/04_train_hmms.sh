#!/usr/bin/env bash
# Train the HMM paper's tied triphones from a flat start
. "$(dirname "$0")/../path.sh"
. "$utils/stage.sh"
lexicon=$recipe/../grid/conf/lexicon.txt
reads "$data/train" "$lexicon"
writes "$exp/resynth"

"$steps/train_resynth.sh" --lexicon "$lexicon" --passes "$passes" "$data/train" "$exp/resynth"
