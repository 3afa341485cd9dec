#!/usr/bin/env bash
# Kaldi's name for `speechenh-tool data validate`.
# Usage: utils/validate_data_dir.sh DATA
. "$(dirname "$0")/step.sh"
speechenh-tool data validate "$1"
