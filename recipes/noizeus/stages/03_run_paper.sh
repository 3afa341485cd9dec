#!/usr/bin/env bash
# Train and run the paper's two methods, in both scenarios and at every rank
. "$(dirname "$0")/../path.sh"
. "$utils/stage.sh"
reads "$data/test" "$data/noise" "$data/test_noisy"
writes "$exp/nmf" "$exp/parts-paper"

for method in nmf parts-paper; do
  "$steps/cross_validate_nmf.sh" --method "$method" --ranks "$rank${sweep:+,$sweep}" \
    "$data/test" "$data/noise" "$data/test_noisy" "$exp/$method"
done
