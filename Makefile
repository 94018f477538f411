# Each target sets up what it needs in .venv. Only Python 3.11 or newer has to be there already.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo lint test test-cluster test-ray test-buckets

install: .venv/installed

.venv/installed: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --no-compile --requirement requirements.txt
	@# pip compiles on one core. Like pip, this passes over files that are for other versions of Python.
	$(BIN)/python -W ignore -m compileall -qq -j0 -x /tests/ .venv/lib || true
	$(BIN)/pip install --quiet --disable-pip-version-check --no-deps --editable .
	touch $@

demo: install
	$(BIN)/bassline run experiments/quickstart.yaml

lint: install
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile

# Linux only. Its servers run in namespaces of their own, with no network but loopback.
ISOLATED := unshare --net --mount --map-root-user $(BIN)/pytest

test-cluster: install
	$(BIN)/python -c 'from orchestrator.resources.downloads import spacy_model; spacy_model("en_core_web_sm")'
	$(MAKE) --jobs=2 --keep-going --no-print-directory test-ray test-buckets

test-ray: install
	$(ISOLATED) tests/cluster --ignore-glob='*buckets.py'

# These need no Ray, and fill the time that the others leave a core idle.
test-buckets: install
	OMP_NUM_THREADS=1 $(ISOLATED) tests/cluster/*buckets.py
