#!/usr/bin/env bash
# Gather the models in exp/final
. "$(dirname "$0")/../path.sh"
. "$utils/stage.sh"
reads "$exp/classifier" "$exp/resynth" "$exp/nmf"
writes "$exp/final"

speechenh-tool model bundle "$exp/classifier/classifier.npz" "$exp/resynth/resynth.npz" \
  "$exp"/nmf/{parts,nmf,parts-paper}.npz --out "$exp/final" --trained-on "LibriSpeech (Panayotov et al., CC BY 4.0)"
