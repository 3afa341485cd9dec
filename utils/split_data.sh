#!/usr/bin/env bash
# Kaldi's name and order for `speechenh-tool data split`: writes DATA/splitJOBS/1, 2, ...
# Usage: utils/split_data.sh DATA JOBS
. "$(dirname "$0")/step.sh"
speechenh-tool data split "$1" "$1/split$2" --jobs "$2" --overwrite="$overwrite"
