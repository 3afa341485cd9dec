#!/usr/bin/env bash
# Bundle exp/final and enhance with every method
. "$(dirname "$0")/../path.sh"
. "$utils/stage.sh"
grammar=$recipe/../grid/conf/grammar.txt
models=("$exp/guided/guided.npz" "$exp/resynth/resynth.npz" "$exp"/nmf/{parts,nmf,parts-paper}.npz)
reads "$data/test_noisy" "$grammar" "${models[@]}"
writes "$exp/final" "$exp/enhanced"

enhance() { "$steps/enhance.sh" --method "$@" "$data/test_noisy" "$exp/enhanced/$1"; }

speechenh-tool model bundle "${models[@]}" --out "$exp/final" --trained-on "${corpus:-the synthetic demo corpus}"
for method in specsub logmmse; do enhance $method; done
for method in nmf parts-paper parts; do enhance $method --model "$exp/final"; done
for method in resynth guided; do enhance $method --model "$exp/final" --grammar "$grammar"; done
