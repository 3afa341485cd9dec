#!/usr/bin/env bash
# Show the results
. "$(dirname "$0")/../path.sh"
. "$utils/stage.sh"

cat "$exp/summary.txt"
echo "Enhanced audio: $exp/enhanced/METHOD/audio"
