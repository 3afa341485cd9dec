#!/usr/bin/env bash
# Decode or align features. OUT gets text, phones, words.ctm, phones.ctm, and each frame's tied state in ali.scp.
# Usage: steps/decode.sh [options] MODEL DATA OUT
#  e.g.: steps/decode.sh --graph transcript exp/tri/final.npz data/train_feats exp/tri/align
graph=phones     # transcript (forced alignment), grammar, words, phones, bigram or seen-triphones
grammar=         # FILE: the word grammar of --graph grammar
adapt=none       # to each file's noise: none, logadd, phase or vts
resynthesise=    # DIR: also resynthesise the utterances of this data directory, into the data directory OUT/audio
pitch=pefac      # of the resynthesis: pefac (from the input) or hmm
paths=all        # that drive the resynthesis: all (forward-backward) or best (Viterbi, as in the paper)
scale=0.1        # acoustic scale
beam=30          # search beam, in scaled log-likelihood
max_active=600   # N: the beam narrows while more states are alive
phone_bonus=2    # log weight added for each phone, except in forced alignment
. "$(dirname "$0")/../utils/step.sh"
model=$1 data=$2 out=$3
makes "$out" text phones ali.scp words.ctm phones.ctm jobs audio

split_data "$data" "$out"
launch "$out/log/decode" "$jobs" speechenh-tool hmm decode "$model" "$out/split/JOB" "$out/jobs/JOB" \
  --graph "$graph" ${grammar:+--grammar "$grammar"} --adapt "$adapt" ${resynthesise:+--resynthesise "$resynthesise"} \
  --pitch "$pitch" --paths "$paths" --scale "$scale" --beam "$beam" --max-active "$max_active" \
  --phone-bonus="$phone_bonus"
for table in text phones ali.scp; do merge_tables "$out/jobs/JOB/$table" "$out/$table"; done
for ctm in words.ctm phones.ctm; do
  per_job "$out/jobs/JOB/$ctm"
  write_whole "$out/$ctm" cat "${files[@]}"
done
if [ -n "$resynthesise" ]; then
  mkdir -p "$out/audio"
  merge_tables "$out/jobs/JOB/wav.scp" "$out/audio/wav.scp"
fi
sed -n 's/^WARNING/  &/p' "$out"/log/decode.*.log >&2
