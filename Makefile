PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

# The tests start hundreds of processes, and without cached bytecode each compiles its imports again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo test test-slow test-all test-allennlp test-lowest soak seaweedfs lint
.PHONY: quick-ray quick-networks quick-rest slow-ray slow-rest

install: $(INSTALLED)

# torch goes first, so that the rest finds it in place and DeepSpeed's build can import it.
$(INSTALLED): pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt torch
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/pairedrl demo

seaweedfs:
	command -v weed >/dev/null || test -x .tools/seaweedfs/bin/weed || \
		micromamba create --yes --quiet --prefix ./.tools/seaweedfs --channel conda-forge seaweedfs=4.18

# Lanes start longest first, and each prints when it ends. Each keeps its arithmetic to one core. Three at a time keep
# two cores busy, since those on Ray often wait.
LANES := OMP_NUM_THREADS=1 $(MAKE) --jobs=3 --output-sync=target --keep-going --no-print-directory
QUICK := quick-rest quick-ray quick-networks lint

test: install
	+$(LANES) $(QUICK)

# These need Linux, and micromamba unless SeaweedFS's `weed` is on the PATH. AllenNLP's tests need Python 3.10 too,
# and the report's need Chromium.
test-slow: install seaweedfs
	+$(LANES) slow-ray slow-rest

test-all: install seaweedfs
	+$(LANES) slow-ray quick-rest slow-rest quick-ray quick-networks lint

soak: install seaweedfs
	$(BIN)/pytest -m "soak or allennlp"

lint:
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

RAY_TESTS := tests/distributed
NETWORK_TESTS := $(addprefix tests/,arguments mentions model training)

quick-ray:
	$(BIN)/pytest $(RAY_TESTS)

quick-networks:
	$(BIN)/pytest $(NETWORK_TESTS)

quick-rest:
	$(BIN)/pytest $(addprefix --ignore=,$(RAY_TESTS) $(NETWORK_TESTS))

# AllenNLP's environment takes minutes to build. Its tests are left out while these files have the hash that they
# had when the tests last passed.
ALLENNLP_FILES := pairedrl/arguments pairedrl/text tests/arguments/test_allennlp.py tests/arguments/train_tiny_srl.py
ALLENNLP_PASSED := .ci/allennlp-passed
ALLENNLP_HASH = $(firstword $(shell find $(ALLENNLP_FILES) -name __pycache__ -prune -o -type f -print \
	| LC_ALL=C sort | xargs sha256sum | sha256sum))
ALLENNLP_UNCHANGED = $(filter $(ALLENNLP_HASH),$(file <$(ALLENNLP_PASSED)))

# The three-node cluster costs CPU time even while it idles, and it lives as long as its lane.
slow-ray:
	$(BIN)/pytest -m "slow and not soak" $(RAY_TESTS)

slow-rest:
	$(BIN)/pytest --ignore=$(RAY_TESTS) -m "slow and not soak$(if $(ALLENNLP_UNCHANGED), and not allennlp)"
	echo $(ALLENNLP_HASH) > $(ALLENNLP_PASSED)

test-allennlp: install seaweedfs
	$(BIN)/pytest -m allennlp tests/arguments
	echo $(ALLENNLP_HASH) > $(ALLENNLP_PASSED)

# Runs the everyday commands with each direct dependency at exactly its lower bound. It is not part of CI.
# `make test-lowest LOWEST_TORCH=2.13.0` takes that torch instead, which spares gigabytes where it is at hand.
LOWEST := .tools/lowest
LOWEST_TORCH ?=

test-lowest:
	$(PYTHON) -m venv $(LOWEST)
	$(LOWEST)/bin/python tests/lowest/pins.py pyproject.toml $(LOWEST_TORCH) > $(LOWEST)/pins.txt
	$(LOWEST)/bin/pip install --quiet "$$(grep ^torch== $(LOWEST)/pins.txt)"
	$(LOWEST)/bin/pip install --quiet --requirement $(LOWEST)/pins.txt --editable . xlsxwriter
	$(LOWEST)/bin/python tests/lowest/check.py
