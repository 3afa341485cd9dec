#!/usr/bin/env bash
# Train `guided` for the voices in DATA, into OUT/guided.npz: the network, then its HMMs. No transcripts are needed.
# Usage: steps/train_guided.sh [options] DATA OUT
#  e.g.: steps/train_guided.sh --noise-dir noise --hmm exp/resynth/resynth.npz data/train exp/guided
noise_dir=     # DIR: a file or folder for each kind of training noise; babble and synthetic noise are always added
valid=         # DIR: the data directory that picks the checkpoint and the HMMs' weight; by default a twentieth of DATA
hmm=           # FILE: phone HMMs of these voices; by default the shipped ones are adapted
train_config=  # FILE: the network's settings in TOML, which the next two options override
steps=         # gradient steps that adapt the shipped network; 0 needs no PyTorch and leaves it as it is
seed=          # chooses the mixtures
device=        # cpu or cuda; by default cuda if --ngpu is above 0
ngpu=0         # N: GPUs to ask $cmd for
. "$(dirname "$0")/../utils/step.sh"
data=$1 out=$2
threads=$(job_threads)
makes "$out" classifier.npz curves.tsv guided.npz

"$(dirname "$0")/train_classifier.sh" --noise-dir "$noise_dir" --valid "$valid" --train-config "$train_config" \
  --steps "$steps" --seed "$seed" --device "$device" --ngpu "$ngpu" "$data" "$out"
launch --num-threads "$threads" --mem 3G "$out/log/guidance" 1 speechenh-tool guided guidance "$data" "$out/classifier.npz" \
  "$out/guided.npz" --threads "$threads" ${noise_dir:+--noise-dir "$noise_dir"} ${valid:+--valid "$valid"} \
  ${hmm:+--hmm "$hmm"} ${seed:+--seed "$seed"}
