#!/usr/bin/env bash
# Train the NMF methods on clean speech and noise, into OUT/METHOD.npz. No transcripts are needed.
# Speech of 16 kHz or more gives models for both narrowband and wideband input.
# Usage: steps/train_nmf.sh [options] CLEAN OUT
#  e.g.: steps/train_nmf.sh --noise-dir noise data/train exp/nmf
methods=parts,nmf,parts-paper  # which to train, joined by commas
noise_dir=                     # DIR: a file or a folder for each kind of noise; without it, noise is generated
rank=40                        # N: parts of a signal
mixtures=1200                  # N: random mixtures that `parts` learns from
. "$(dirname "$0")/../utils/step.sh"
clean=$1 out=$2

IFS=, read -ra each_method <<<"$methods"
makes "$out" "${each_method[@]/%/.npz}"
launch --mem 2G "$out/log/train" "${#each_method[@]}" speechenh-tool nmf train "$clean" "$out" \
  --methods "$methods" --job JOB --rank "$rank" --mixtures "$mixtures" ${noise_dir:+--noise-dir "$noise_dir"}
