# shellcheck shell=bash
# Sourced by the stages. A "set" is a speaker, such as s1; a speaker's trimmed copy, s1-trimmed; or a speaker under
# the paper's settings, s1-published.

# read_sets: set the arrays $sets, $whole_sets (the speakers as the corpus has them) and $published_sets.
read_sets() {
  read -ra sets <"$data/corpus/sets.txt"
  read -ra whole_sets <"$data/corpus/speakers.txt"
  published_sets=()
  if [ "$published" = true ] && ! has_papers_settings; then published_sets=("${whole_sets[@]/%/-published}"); fi
}

papers_settings() {
  grep '^[a-z]' "$recipe/conf/paper.conf"
}

has_papers_settings() {
  local name value
  while IFS='=' read -r name value; do
    [ "${!name}" = "$value" ] || return 1
  done < <(papers_settings)
}

# for_sets FUNCTION SET...: call it with each of these sets, and then with the published ones under the paper's settings.
for_sets() {
  local set
  for set in "${@:2}"; do "$1" "$set"; done
  for set in ${published_sets[@]+"${published_sets[@]}"}; do
    # shellcheck disable=SC2046
    local $(papers_settings)
    "$1" "$set"
  done
}

# variant_of SET: how results.tsv names it.
variant_of() {
  if [[ $1 = *-trimmed ]]; then echo "speaker=${1%-trimmed},trimmed=yes"; else echo "speaker=${1%-published}"; fi
}

# hmm_variant_of SET: the same for the HMM systems, which say so when they are the published ones.
hmm_variant_of() {
  if has_papers_settings; then echo "$(variant_of "$1"),method=published"; else variant_of "$1"; fi
}

# recognise SYSTEM VARIANT MODEL TEST PART OUT [OPTION...]: decode TEST/PART as the paper's SYSTEM, such as TRI_N, and
# write the accuracy in OUT/accuracy: of phones where no word is decoded, else of words.
recognise() {
  local system=$1 variant=$2 model=$3 test=$4 part=$5 out=$6 graph=() truth=$4/$5/text heard=text metric=word_acc
  shift 6
  case $system in
    *_F) graph=(--graph transcript) ;;
    *_G) graph=(--graph grammar --grammar "$grammar") ;;
    WORD_N) graph=(--graph words) ;;
    *) truth=$test/phones.txt heard=phones metric=phone_acc ;;
  esac
  echo "  $system ($variant), $part"
  "$steps/decode.sh" ${graph[@]+"${graph[@]}"} "$@" "$model" "$test/$part" "$out"
  speechenh-tool score accuracy "$truth" "$out/$heard" "$out/accuracy" --system "$system" --variant "$variant" \
    --metric "$metric" --conditions "$test/$part" >"$out/log/accuracy.log"
}

# model_of SYSTEM SET: the clean model that it decodes with.
model_of() {
  echo "$exp/models/$2/$(tr '[:upper:]' '[:lower:]' <<<"${1%_*}")/final.npz"
}
