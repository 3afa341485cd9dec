#!/usr/bin/env bash
# Prepare the sentences and the test noises
. "$(dirname "$0")/../path.sh"
. "$utils/stage.sh"
writes "$data/test" "$data/spare" "$data/noise"

if [ -z "$corpus" ]; then
  corpus=$work/downloads
  speechenh-tool data download "$url/clean.zip" "$corpus"
  if [ -z "$noise_dir" ]; then
    kinds=${noises:-airport,babble,car,exhibition,restaurant,station,street,train}
    for kind in ${kinds//,/ }; do speechenh-tool data download "$url/${kind}_0dB.zip" "$corpus"; done
  fi
fi
python "$recipe/local/prepare.py" "$corpus" "$data" --noises "$noises" ${noise_dir:+--noise-dir "$noise_dir"}
