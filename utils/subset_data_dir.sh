#!/usr/bin/env bash
# Kaldi's name and order for `speechenh-tool data subset --count`.
# Usage: utils/subset_data_dir.sh DATA COUNT OUT
. "$(dirname "$0")/step.sh"
speechenh-tool data subset "$1" "$3" --count "$2"
