#!/usr/bin/env bash
# Gather each speaker's guided filter and clean triphones in exp/final
. "$(dirname "$0")/../path.sh"
. "$utils/stage.sh"
. "$recipe/local/common.sh"
reads "$data/corpus" "$exp/models" "$exp/guided"
writes "$exp/bundles" "$exp/final"

read_sets
bundles=()
for speaker in "${whole_sets[@]}"; do
  speechenh-tool model bundle "$exp/guided/$speaker/guided.npz" "$exp/models/$speaker/tri/final.npz" \
    --out "$exp/bundles/$speaker" --trained-on "the training sentences of GRID speaker $speaker"
  bundles+=("$exp/bundles/$speaker")
done
speechenh-tool model speakers "${bundles[@]}" --out "$exp/final"
