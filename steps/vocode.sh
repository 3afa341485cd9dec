#!/usr/bin/env bash
# Pass speech through the synthesis features and the vocoder, with no HMM: the ceiling of resynthesis.
# Usage: steps/vocode.sh [options] DATA OUT
#  e.g.: steps/vocode.sh data/test exp/raw
. "$(dirname "$0")/../utils/step.sh"
data=$1 out=$2
makes "$out" TABLES jobs

split_data "$data" "$out"
launch "$out/log/vocode" "$jobs" speechenh-tool hmm vocode "$out/split/JOB" "$out/jobs/JOB"
merge_tables "$out/jobs/JOB/wav.scp" "$out/wav.scp"
