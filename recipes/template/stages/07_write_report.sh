#!/usr/bin/env bash
# Write the report
. "$(dirname "$0")/../path.sh"
. "$utils/stage.sh"
reads "$exp/score" "$exp/guided"
writes "$exp/report"

"$steps/make_report.sh" --title "${recipe##*/}" "$exp/score" "$exp/guided" "$exp/report"
