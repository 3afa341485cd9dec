#!/usr/bin/env bash
# Train the network and bundle exp/final
. "$(dirname "$0")/../path.sh"
. "$utils/stage.sh"
settings=${train_config:-$recipe/conf/train.toml}
reads "$data/train" "$data/valid" "$settings"
writes "$exp/network" "$exp/final"

"$steps/train_classifier.sh" --from-scratch "$from_scratch" --train-config "$settings" --steps "$train_steps" \
  --seed "$seed" --device "$device" --ngpu "$ngpu" --valid "$data/valid" "$data/train" "$exp/network"
speechenh-tool model bundle "$exp/network/classifier.npz" --out "$exp/final" \
  --trained-on "VoiceBank+DEMAND (Valentini-Botinhao)"
