#!/usr/bin/env bash
# Score the trained methods
. "$(dirname "$0")/../path.sh"
. "$utils/stage.sh"
reads "$data/test_noisy" "$exp/nmf" "$exp/parts-paper" "$exp/parts"
writes "$exp/score/trained"

add_systems() {
  for method in nmf parts-paper parts; do
    for scenario in seen unseen; do
      systems+=("$method:rank=$1,scenario=$scenario=$exp/$method/rank$1/$scenario")
    done
  done
}

systems=()
add_systems "$rank"
if [ -n "$train_noise_dir" ]; then
  systems+=("parts:rank=$rank,scenario=unseen,train_noise=none=$exp/parts/no_train_noise/rank$rank/unseen")
fi
"$steps/score.sh" "$data/test_noisy" "${systems[@]}" "$exp/score/trained/main"

if [ -n "$sweep" ]; then
  systems=()
  for other in ${sweep//,/ }; do add_systems "$other"; done
  "$steps/score.sh" --metrics pesq,sdr "$data/test_noisy" "${systems[@]}" "$exp/score/trained/sweep"
fi
