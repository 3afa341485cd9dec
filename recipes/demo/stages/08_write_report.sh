#!/usr/bin/env bash
# Write the report
. "$(dirname "$0")/../path.sh"
. "$utils/stage.sh"
reads "$exp/score" "$exp/guided"
writes "$exp/report" "$exp/summary.txt"

note="The speech is synthetic. These scores show that the methods work; they say little about real speech."
if [ -n "$corpus" ]; then note=; fi
"$steps/make_report.sh" --title "Demo" --note "$note" "$exp/score" "$exp/guided" "$exp/report" >"$exp/summary.txt"
