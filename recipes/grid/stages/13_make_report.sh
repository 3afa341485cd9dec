#!/usr/bin/env bash
# Make the report
. "$(dirname "$0")/../path.sh"
. "$utils/stage.sh"
scores=("$exp/baselines" "$exp/clean" "$exp/noisy" "$exp/adaptation" "$exp/filtered" "$exp/guided" "$exp/departures")
reads "$data/corpus" "${scores[@]}"
writes "$exp/report"

"$steps/make_report.sh" --title "The HMM paper on GRID" --script "$recipe/local/report.py" \
  --note "$(<"$data/corpus/summary.txt") PESQ is raw P.862, and SNR is over the whole file. Accuracy is \
1 - (S + D + I) / N without silence: of phones for TRI_N and MONO_N, otherwise of words. Resynthesis can change \
the words and the voice." "${scores[@]}" "$exp/report"
