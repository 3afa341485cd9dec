#!/usr/bin/env bash
# Gather every results.tsv below the SCORES folders into OUT: results.tsv, RESULTS.md and an offline index.html.
# Usage: steps/make_report.sh [options] SCORES... OUT
#  e.g.: steps/make_report.sh --title "My corpus" exp/score exp/report
title=Results  # the report's heading
note=          # a paragraph to put under it
script=        # FILE: Python whose extend(report) adds tables, figures and claims
. "$(dirname "$0")/../utils/step.sh"

speechenh-tool score report --title="$title" --overwrite="$overwrite" \
  ${note:+"--note=$note"} ${script:+"--script=$script"} -- "${!#}" "${@:1:$#-1}"
