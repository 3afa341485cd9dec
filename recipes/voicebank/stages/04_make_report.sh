#!/usr/bin/env bash
# Make the report
. "$(dirname "$0")/../path.sh"
. "$utils/stage.sh"
reads "$exp/score" "$exp/network"
writes "$exp/report"

"$steps/make_report.sh" --title "VoiceBank+DEMAND" "$exp/score" "$exp/network" "$exp/report"
