#!/usr/bin/env bash
# Prepare the training and test speakers
. "$(dirname "$0")/../path.sh"
. "$utils/stage.sh"
writes "$data/train" "$data/test"

if [ -z "$corpus" ]; then
  corpus=$work/downloads
  speechenh-tool data download "$url/31/train-clean-5.tar.gz" "$corpus" --checksum "$train_checksum"
  speechenh-tool data download "$url/12/dev-clean.tar.gz" "$corpus" --checksum "$dev_checksum"
fi
python "$recipe/local/prepare.py" "$corpus" "$data" --held-out "$held_out"
