PYTHON ?= python3
VENV := .venv
export PATH := $(CURDIR)/$(VENV)/bin:$(PATH)
SHELL_SCRIPTS = .ci/run $(shell find .ci recipes steps utils -name '*.sh' -not -path '*/exp/*' -not -path '*/data/*')

.PHONY: install demo test lint bench

install: $(VENV)/installed-dev

# The name ends in the extra to install. pip would byte-compile on one core, and the packages' own tests too.
$(VENV)/installed-%: pyproject.toml setup.py $(wildcard csrc/*)
	test -x $(VENV)/bin/pip || $(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --no-compile --editable '.[$*]'
	$(VENV)/bin/python -m compileall -qq -j 0 -x '/tests/' speechenh utils $(VENV)/lib || true # a few files are for other Pythons
	touch $@

demo: $(VENV)/installed-recipes
	recipes/demo/run.sh

test: install
	OMP_NUM_THREADS=1 $(VENV)/bin/pytest --numprocesses auto --dist loadfile

lint: install
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy speechenh utils
	$(VENV)/bin/cython-lint csrc
	$(VENV)/bin/shellcheck --external-sources $(SHELL_SCRIPTS)

.venv-peers/installed: benchmarks/peers.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet --requirement $<
	touch $@

bench: install .venv-peers/installed
	$(if $(DATA),,$(error set DATA to the folder of corpora that docs/benchmarks.md describes))
	$(VENV)/bin/python -m benchmarks --peers .venv-peers --data '$(DATA)' $(TOPICS)
