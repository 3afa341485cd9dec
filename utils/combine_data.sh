#!/usr/bin/env bash
# Kaldi's name and order for `speechenh-tool data combine`.
# Usage: utils/combine_data.sh OUT DATA...
. "$(dirname "$0")/step.sh"
speechenh-tool data combine "${@:2}" "$1" --overwrite="$overwrite"
