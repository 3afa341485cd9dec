#!/usr/bin/env bash
# Transcribed clean speech in, the `resynth` model OUT/resynth.npz out: features, monophones, then tied triphones.
# Usage: steps/train_resynth.sh [options] DATA OUT
#  e.g.: steps/train_resynth.sh --lexicon lexicon.txt data/train exp/resynth
lexicon=        # FILE: lines of WORD PHONE PHONE ...; by default cmudict
phones=         # FILE: the phone set; by default the lexicon's
questions=      # FILE: a set of phones on each line; by default they are clustered from the data
leaves=1000     # N: most tied states
gaussians=3000  # N: Gaussians in all, as far as the data allows
passes=8        # N: passes over the data, for the monophones and again for the triphones
. "$(dirname "$0")/../utils/step.sh"
data=$1 out=$2
makes "$out" feats mono tri resynth.npz

if [ -f "$data/spk1.scp" ]; then
  speechenh-tool data subset "$data" "$out/clean" --clean
  data=$out/clean
fi
"$steps/make_features.sh" "$data" "$out/feats"
"$steps/train_mono.sh" --lexicon "$lexicon" --phones "$phones" --passes "$passes" "$out/feats" "$out/mono"
"$steps/train_triphones.sh" --questions "$questions" --leaves "$leaves" --gaussians "$gaussians" --passes "$passes" \
  "$out/mono/final.npz" "$out/feats" "$out/tri"
speechenh-tool hmm finish "$out/tri/final.npz" --out "$out/resynth.npz" --half-precision
