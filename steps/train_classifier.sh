#!/usr/bin/env bash
# Train the frame classifier on clean speech mixed with noise. OUT/classifier.npz is a guided model without an HMM.
# Usage: steps/train_classifier.sh [options] DATA OUT
#  e.g.: steps/train_classifier.sh --noise-dir noise data/train exp/classifier
noise_dir=          # DIR: a file or folder for each kind of training noise; babble and synthetic noise are always added
steps=600           # N: gradient steps, each on about 20 seconds of mixtures
from_scratch=false  # start from random weights, not from the shipped classifier
. "$(dirname "$0")/../utils/step.sh"
data=$1 out=$2
threads=$(job_threads)

launch --num-threads "$threads" --mem 3G "$out/log/classifier" 1 speechenh-tool guided classifier "$data" "$out/classifier.npz" \
  --steps "$steps" --threads "$threads" --from-scratch="$from_scratch" ${noise_dir:+--noise-dir "$noise_dir"}
