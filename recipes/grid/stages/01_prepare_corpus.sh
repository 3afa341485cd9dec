#!/usr/bin/env bash
# Prepare each speaker's training and test sentences
. "$(dirname "$0")/../path.sh"
. "$utils/stage.sh"
writes "$data/corpus"

if [ -z "$corpus" ]; then
  corpus=$work/downloads wanted=${speakers:-s1,s2,s4,s7} members=()
  for speaker in ${wanted//,/ }; do members+=(--member "audio_25k/$speaker/*"); done
  speechenh-tool data download "$url" "$corpus" --checksum "$checksum" "${members[@]}"
fi
python "$recipe/local/prepare.py" "$corpus" "$data/corpus" --speakers "$speakers" --test-size "$test_size"
