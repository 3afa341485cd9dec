#!/usr/bin/env bash
# Kaldi's name for `speechenh-tool data fix`.
# Usage: utils/fix_data_dir.sh DATA
. "$(dirname "$0")/step.sh"
speechenh-tool data fix "$1"
