#!/usr/bin/env bash
# Make the report
. "$(dirname "$0")/../path.sh"
. "$utils/stage.sh"
reads "$exp/score/untrained" "$exp/score/trained"
writes "$exp/report"

"$steps/make_report.sh" --title "The NMF paper on NOIZEUS" --script "$recipe/local/report.py" \
  --note "PESQ is raw P.862. Models with scenario=seen were trained on the test sentences and noises, as in the \
paper's first scenario. With scenario=unseen, neither the speaker nor the kind of noise was heard in training.\
${train_noise_dir:+ parts also trained on further noise, except where train_noise=none.}" \
  "$exp/score/untrained" "$exp/score/trained" "$exp/report"
