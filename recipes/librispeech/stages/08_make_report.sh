#!/usr/bin/env bash
# Make the report
. "$(dirname "$0")/../path.sh"
. "$utils/stage.sh"
reads "$exp/score" "$exp/classifier" "$exp/live"
writes "$exp/report"

"$steps/make_report.sh" --title "Speaker-independent models on LibriSpeech" \
  --note "The test speakers were held out of training. PESQ is raw P.862, and SNR is over the whole file." \
  "$exp/score" "$exp/classifier" "$exp/live" "$exp/report"
