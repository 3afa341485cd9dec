#!/usr/bin/env bash
# Decode with clean, otherwise adapted and matched models (figure 1)
. "$(dirname "$0")/../path.sh"
. "$utils/stage.sh"
. "$recipe/local/common.sh"
reads "$data/corpus" "$data/train" "$data/test" "$exp/models"
writes "$exp/adaptation"

compare_adaptation() {
  set=$1
  test=$data/test/$set out=$exp/adaptation/$set tri=$(model_of TRI_N "$set") variant=$(hmm_variant_of "$set")
  methods=(none logadd phase vts)
  if [[ $set = *-published ]]; then methods=(none); fi
  for method in "${methods[@]}"; do
    if [ "$method" = "$adapt" ]; then continue; fi # the stage before has decoded with it
    recognise TRI_N "$variant,adapt=$method" "$tri" "$test" noisy "$out/$method" --adapt "$method"
  done
  if [ "$matched_passes" -eq 0 ]; then return; fi

  # The reference, and no part of exp/final: these models hear the test noise, in other excerpts.
  "$steps/mix_data.sh" --noise-dir "$noise_dir" --noises "$noises" --snrs "$snrs" \
    --babble-from "$data/corpus/talkers" "$data/corpus/${set%-published}/train" "$out/train_audio"
  "$steps/make_features.sh" --window "$window" --voice false "$out/train_audio" "$out/train"
  rm -rf "$out/train_audio/audio"
  for condition in "$test"/conditions/*; do
    matched=$out/match/${condition##*/}
    read -r _ noise <"$condition/utt2noise"
    read -r _ snr <"$condition/utt2snr"
    speechenh-tool data subset "$out/train" "$matched/train" --where "utt2noise=$noise" --where "utt2snr=$snr"
    "$steps/train_gaussians.sh" --clean "$data/train/$set" --passes "$matched_passes" \
      --realign-every "$matched_passes" "$tri" "$matched/train" "$matched/model"
    recognise TRI_N "$variant,adapt=match" "$matched/model/final.npz" "$test" "conditions/${condition##*/}" \
      "$matched/decode"
  done
}

read_sets
for_sets compare_adaptation "${whole_sets[@]}"
