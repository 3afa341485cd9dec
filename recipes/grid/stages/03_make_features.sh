#!/usr/bin/env bash
# Compute features
. "$(dirname "$0")/../path.sh"
. "$utils/stage.sh"
. "$recipe/local/common.sh"
reads "$data/corpus" "$data/mixed"
writes "$data/train" "$data/test"

make_features() {
  set=$1
  test=$data/test/$set
  "$steps/make_features.sh" --window "$window" "$data/corpus/${set%-published}/train" "$data/train/$set"
  "$steps/make_features.sh" --window "$window" --voice false "$data/mixed/${set%-published}" "$test/all"
  python "$recipe/local/divide_test.py" "$test" "$recipe/conf/lexicon.txt" --scored-size "$scored_size"
}

read_sets
for_sets make_features "${sets[@]}"
