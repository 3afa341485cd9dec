#!/usr/bin/env bash
# Train triphones for resynthesis, which also start each user's HMMs
. "$(dirname "$0")/../path.sh"
. "$utils/stage.sh"
reads "$data/train"
writes "$data/train_hmms" "$exp/resynth"

speechenh-tool data subset "$data/train" "$data/train_hmms" --count 700
"$steps/train_resynth.sh" --leaves 1000 --gaussians 2800 "$data/train_hmms" "$exp/resynth"
