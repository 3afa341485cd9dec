#!/usr/bin/env bash
# Compute the HMMs' features every 5 ms. OUT is DATA plus feats.scp (to decode) and voice.scp (to train synthesis).
# Usage: steps/make_features.sh [options] DATA OUT
#  e.g.: steps/make_features.sh data/train data/train_feats
window=fixed  # of the decoding features: fixed (25 ms), gaussian (the paper's 1.2 periods) or pitch (half as long)
voice=true    # also pitch, envelope and aperiodicity; test data needs none, and is ten times faster without
. "$(dirname "$0")/../utils/step.sh"
data=$1 out=$2
makes "$out" TABLES archives

split_data "$data" "$out"
launch "$out/log/features" "$jobs" speechenh-tool hmm features "$out/split/JOB" "$out/archives/JOB" \
  --window "$window" --voice="$voice"
per_job "$out/archives/JOB"
speechenh-tool data combine "${files[@]}" "$out"
