PYTHON ?= python3
VENV := .venv
export PATH := $(CURDIR)/$(VENV)/bin:$(PATH)

.PHONY: setup demo test test-slow test-simulations test-platforms test-gpu gpu-wheels lint perf lock images docs

setup: $(VENV)/.python $(VENV)/.nextflow

$(VENV)/.python: requirements.lock pyproject.toml nextflow.config
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "histosignal needs Python 3.11 or newer: make PYTHON=python3.12")'
	test -x $(VENV)/bin/python || $(PYTHON) -m venv $(VENV)
	$(VENV)/bin/python -m pip install --quiet uv
	UV_HTTP_TIMEOUT=600 $(VENV)/bin/uv pip install --quiet --python $(VENV)/bin/python --compile-bytecode -r requirements.lock
	$(VENV)/bin/uv pip install --quiet --python $(VENV)/bin/python --no-deps --editable .
	touch $@

$(VENV)/.nextflow: tools/find_nextflow.sh tools/nextflow-pom.xml | $(VENV)/.python
	rm -f $(VENV)/bin/nextflow
	found=$$(tools/find_nextflow.sh $(VENV)) && { test -e $(VENV)/bin/nextflow || ln -s "$$found" $(VENV)/bin/nextflow; }
	touch $@

demo: setup
	$(VENV)/bin/nextflow run . -profile demo --outdir results -resume

test: setup
	OMP_NUM_THREADS=1 $(VENV)/bin/pytest -n 2 --dist loadfile --no-loadscope-reorder

test-slow: setup
	OMP_NUM_THREADS=1 $(VENV)/bin/pytest -m "slow$(if $(MARKED), and $(MARKED))" -n 2 --dist loadfile tests/pipeline tests/benchmark tests/predict tests/explain $(if $(ONLY),-k "$(ONLY)")

test-simulations: setup
	OMP_NUM_THREADS=1 $(VENV)/bin/pytest -m simulation -s

test-platforms: setup
	$(VENV)/bin/pytest -m platform tests/platforms $(if $(ONLY),-k "$(ONLY)")

# Uses $(PYTHON) as it is, so that it runs on a GPU machine with no network: see docs/performance.md.
test-gpu: export TORCH_DISABLE_NATIVE_JIT = 1
test-gpu: export OMP_NUM_THREADS = 1
test-gpu:
	test ! -d .cache/wheels || $(PYTHON) -m pip install --quiet --no-index --no-deps --upgrade --target .cache/gpu .cache/wheels/*.whl
	PYTHONPATH=.cache/gpu $(PYTHON) -m pytest -m cuda tests/cuda
	PYTHONPATH=.cache/gpu $(PYTHON) -m perf.gpu
	PYTHONPATH=.cache/gpu $(PYTHON) -m perf.gecko

GPU_PYTHON_VERSION ?= 3.12
gpu-wheels: setup
	$(VENV)/bin/python -m pip download --quiet --no-deps --only-binary :all: --python-version $(GPU_PYTHON_VERSION) \
		--dest .cache/wheels $$(grep -E '^(annotated-types|beautifulsoup4|imagecodecs|openslide-.*|pydantic.*|python-calamine|simplejpeg|soupsieve|typing-inspection)==' requirements.lock)

lint: setup
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports

# A comma stands for a space. PEERS is a folder of their environments: see docs/performance.md.
WITH_PEERS = $(if $(PEERS),$(COMMA)--peers=$(PEERS))
COMMA := ,
BENCHMARKS = reading$(WITH_PEERS) features$(WITH_PEERS) encoding sampling forecast fetching gecko scale study \
	cohort sites memory tables permutations endpoints,targets endpoints,genes endpoints,patients accuracy controls
ON_ONE_THREAD = atlas pooling

perf: setup
	@missed=; \
	run() { echo "== $$1, at $$(date +%T)"; $(VENV)/bin/python -m perf.$$(echo "$$1" | tr , ' ') || missed="$$missed $$1"; }; \
	for name in $(BENCHMARKS); do run $$name; done; \
	export OMP_NUM_THREADS=1; for name in $(ON_ONE_THREAD); do run $$name; done; \
	test -z "$$missed" || { echo "Missed or failed:$$missed"; exit 1; }

docs: setup
	$(VENV)/bin/python -m tools.parameters

images:
	containers/build.sh

lock: setup
	tools/lock.sh
