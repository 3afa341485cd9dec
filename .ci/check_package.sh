#!/usr/bin/env bash
# Build a wheel from the sdist, install it with the newest dependencies in a new environment outside the checkout,
# enhance a file with it, and run a recipe from `speechenh new-recipe`.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

mkdir source
tar --create --directory "$checkout" --exclude={'./.*',./build,'*.so','*.egg-info'} \
  --exclude='./recipes/*/'{data,exp,downloads} . | tar --extract --directory source
python3 -m venv env
env/bin/pip install --quiet build
env/bin/python -m build --outdir dist source
env/bin/pip install --quiet dist/*.whl
for voice in john ljspeech; do
  mkdir -p "my corpus/$voice"
  cp source/recipes/demo/corpus/speech/$voice/*-0[01]?.opus "my corpus/$voice"
done
cp source/recipes/demo/corpus/speech/text "my corpus"
cp source/recipes/grid/conf/{lexicon,grammar}.txt .
rm -r source

package=$(env/bin/python -c 'import speechenh; print(speechenh.__path__[0])')
for kernel in "$checkout"/csrc/*.pyx; do ls "$package/_kernels/$(basename "$kernel" .pyx).pyi"; done
ls "$package/py.typed"

# The environment is never activated: the recipe has to find it through path.sh.
for method in guided parts resynth nmf; do
  env/bin/speechenh enhance "my corpus/john/john-001.opus" $method.wav --method $method
done
env/bin/speechenh new-recipe "my recipe"
"my recipe/run.sh" --corpus "my corpus" --lexicon lexicon.txt --grammar grammar.txt \
  --train-steps 5 --test-size 2 --noises white --snrs 0
grep -q '^resynth' "my recipe/exp/report/results.tsv"
env/bin/speechenh enhance "my corpus/john/john-001.opus" own.wav --model "my recipe/exp/final"
