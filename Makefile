# Each target sets up what it needs in .venv. Only Python 3.11 to 3.14 has to be there already.
PYTHON ?= python3
BIN := .venv/bin
# Linux gets torch's CUDA build unless told otherwise, and that is most of the environment. A Slurm
# login node has no driver, but its jobs need that build. TORCH=cuda or TORCH=cpu overrules this.
GPU_SIGNS := $(shell command -v nvidia-smi || command -v sbatch) $(wildcard /proc/driver/nvidia)
TORCH ?= $(if $(strip $(GPU_SIGNS)),cuda,cpu)
CPU_WHEELS ?= https://download.pytorch.org/whl/cpu

.PHONY: install environment compile demo lint test test-cluster test-faults test-jobs test-buckets test-hosts

install: .venv/installed

environment:
	@$(PYTHON) -I orchestrator/platforms.py
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
ifeq ($(shell uname -s) $(TORCH),Linux cpu)
	$(BIN)/pip install --quiet --disable-pip-version-check --no-compile --no-deps --retries 0 --timeout 20 \
	    --index-url $(CPU_WHEELS) $$(grep '^torch==' requirements.txt) 2>/dev/null \
	    || echo "torch's CPU build cannot be reached, so its CUDA build is installed."
endif

.venv/installed: requirements.txt pyproject.toml
	@$(MAKE) --no-print-directory environment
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

# The tests start hundreds of processes. Where Python writes no bytecode, each would compile this.
compile: install
	$(BIN)/python -m compileall -q graphs nets orchestrator

test: lint compile
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile \
	    --no-loadscope-reorder

# Linux only. Its servers run in namespaces of their own, with no network but loopback.
ISOLATED := unshare --net --mount --map-root-user $(BIN)/pytest

test-cluster: compile
	$(BIN)/python -c 'from orchestrator.data.downloads import spacy_model; spacy_model("en_core_web_sm")'
	$(BIN)/bassline fetch corenlp
	$(BIN)/python -m tests.cluster.programs seaweedfs
	$(MAKE) --jobs=3 --keep-going --no-print-directory test-faults test-jobs test-buckets

# Two lanes of Ray's tests run side by side, each in its own namespace.
FAULT_TESTS := $(addprefix tests/cluster/,test_faults.py test_private.py test_corenlp.py)

test-faults: install
	$(ISOLATED) $(FAULT_TESTS)

test-jobs: install
	$(ISOLATED) tests/cluster --ignore-glob='*buckets.py' \
	    $(addprefix --ignore=,$(FAULT_TESTS) tests/cluster/test_hosts.py)

# These need no Ray, and fill the time that the others leave a core idle.
test-buckets: install
	OMP_NUM_THREADS=1 $(ISOLATED) tests/cluster/*buckets.py

# Three hosts in network namespaces of their own. It needs iproute2, and is no part of CI.
test-hosts: install
	$(BIN)/python -c 'from orchestrator.data.downloads import spacy_model; spacy_model("en_core_web_sm")'
	$(BIN)/python -m tests.cluster.programs seaweedfs postgresql
	$(ISOLATED) tests/cluster/test_hosts.py
