#!/usr/bin/env bash
# Score systems' audio against the clean speech, and average by noise and SNR into OUT/results.tsv.
# REFERENCE gives spk1.scp, utt2noise and utt2snr (and noise1.scp for sir). Each DATA is scored on its own ids.
# Usage: steps/score.sh [options] REFERENCE SYSTEM:VARIANT=DATA... OUT
#  e.g.: steps/score.sh data/noisy noisy=data/noisy parts:rank=40=exp/parts exp/score
metrics=pesq,stoi,ncm,si_sdr,sdr  # any of pesq, pesq_wb, stoi, ncm, si_sdr, sdr, sir
. "$(dirname "$0")/../utils/step.sh"
reference=$1 out=${!#} systems=("${@:2:$#-2}")

rm -f "$out/results.tsv"
launch "$out/log/score" "$nj" speechenh-tool score audio --metrics "$metrics" --job JOB --jobs "$nj" \
  -- "$reference" "$out/scores.JOB.tsv" "${systems[@]}"
speechenh-tool score summarise --jobs "$nj" -- "$reference" "$out" "${systems[@]}"
rm "$out"/scores.*.tsv
