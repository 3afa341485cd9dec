#!/usr/bin/env bash
# Train `guided` for the voices in DATA, into OUT/guided.npz. No transcripts are needed.
# Usage: steps/train_guided.sh [options] DATA OUT
#  e.g.: steps/train_guided.sh --noise-dir noise --hmm exp/resynth/resynth.npz data/train exp/guided
noise_dir=  # DIR: a file or folder for each kind of training noise; babble and synthetic noise are always added
steps=600   # N: gradient steps that adapt the shipped classifier, each on about 20 seconds of mixtures
hmm=        # FILE: phone HMMs of these voices; by default the shipped ones are adapted
. "$(dirname "$0")/../utils/step.sh"
data=$1 out=$2
threads=$(job_threads)

"$(dirname "$0")/train_classifier.sh" --steps "$steps" --noise-dir "$noise_dir" "$data" "$out"
launch --num-threads "$threads" --mem 3G "$out/log/guidance" 1 speechenh-tool guided guidance "$data" "$out/classifier.npz" \
  "$out/guided.npz" --steps "$steps" --threads "$threads" ${noise_dir:+--noise-dir "$noise_dir"} ${hmm:+--hmm "$hmm"}
