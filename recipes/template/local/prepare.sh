#!/usr/bin/env bash
# Turn the corpus into a data directory. For a corpus with a layout of its own, change this script and no other:
# write OUT/wav.scp, and OUT/utt2spk and OUT/text if you have them, in any order. For pairs, wav.scp is the noisy
# side and OUT/spk1.scp the clean one.
# Usage: local/prepare.sh CORPUS OUT
set -euo pipefail
corpus=$1 out=$2

speechenh-tool data import "$corpus" "$out"
