#!/usr/bin/env bash
# Train and enhance in the NMF paper's scenarios, into the data directories OUT/rankRANK/SCENARIO.
# NOISY holds mixtures of CLEAN and NOISE. In `seen`, one model trains on both, which are the test material. In
# `unseen`, each mixture's model leaves out its speaker and every noise that is named like its own.
# Usage: steps/cross_validate_nmf.sh [options] CLEAN NOISE NOISY OUT
#  e.g.: steps/cross_validate_nmf.sh --ranks 20,40 data/test noise data/test_noisy exp/parts
method=parts           # nmf, parts-paper or parts
ranks=40               # joined by commas; each is one job
scenarios=seen,unseen  # either or both
train_noise_dir=       # DIR: further noise to train on
mixtures=1200          # N: random mixtures that `parts` learns from
. "$(dirname "$0")/../utils/step.sh"
clean=$1 noise=$2 noisy=$3 out=$4

IFS=, read -ra each_rank <<<"$ranks"
makes "$out" "${each_rank[@]/#/rank}"
launch --mem 2G "$out/log/cross_validate" "${#each_rank[@]}" speechenh-tool nmf cross-validate \
  "$clean" "$noisy" "$out" "${each_rank[@]}" --job JOB --method "$method" --scenarios "$scenarios" \
  --mixtures "$mixtures" --noise-dir "$noise" ${train_noise_dir:+--noise-dir "$train_noise_dir"}
