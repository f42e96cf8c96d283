# Needs Python 3.11+ and make. `make install CUDA=12` suits clusters whose driver cannot run CUDA 13.
PYTHON ?= python3
BIN := .venv/bin
# Once installed for CUDA 12, it stays so, or the next `make test` would put the other torch back. CUDA=13 does that.
CUDA ?= $(if $(wildcard .venv/installed12),12)
INSTALLED := .venv/installed$(filter 12,$(CUDA))
CUDA_12 := --torch-backend cu126 --override envs/cuda12.txt --reinstall-package torch --reinstall-package torchvision
TORCH := $(if $(filter 12,$(CUDA)),$(CUDA_12))

.PHONY: install demo test test-slow lint bench gpu-check pins reference rulegraph

install: $(INSTALLED)

$(INSTALLED): pyproject.toml envs/main.txt envs/dev.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "likecase needs Python 3.11+: set PYTHON=...")'
	test -x $(BIN)/uv || { $(PYTHON) -m venv .venv && $(BIN)/python -m pip install --quiet "$$(grep '^uv==' envs/main.txt)"; }
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode $(TORCH) -r envs/main.txt -r envs/dev.txt -e .
	rm -f .venv/installed .venv/installed12 && touch $@

demo: $(INSTALLED)
	$(BIN)/likecase run --preset demo

# One worker for each core, each with one thread. A file's tests stay together, since they share their set-up.
test: $(INSTALLED)
	OMP_NUM_THREADS=1 $(BIN)/pytest -n auto --maxprocesses 8 --dist loadfile --no-loadscope-reorder

test-slow: $(INSTALLED)
	$(BIN)/pytest -m slow

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/snakefmt --check Snakefile rules
	$(BIN)/snakemake --lint

# Rewrites docs/configuration.md and config.schema.json from the typed config.
reference: $(INSTALLED)
	$(BIN)/python -m likecase.config.reference

rulegraph: $(INSTALLED)
	$(BIN)/likecase run metrics --preset demo --rulegraph | dot -Tsvg -Granksep=0.25 > docs/rulegraph.svg

# `make bench BENCH=gpu` runs the one that needs a GPU.
BENCH ?= tower generate gpu-cost commands
bench: $(INSTALLED)
	for name in $(BENCH); do $(BIN)/python benchmarks/run.py $$name --json || exit; done

# Installs nothing, so that it also runs with the Python of a bare GPU machine. docs/development.md lists what it needs.
CHECK := PYTHONUNBUFFERED=1 PYTHONPATH="src$${PYTHONPATH:+:$$PYTHONPATH}" $(firstword $(wildcard $(BIN)/python) $(PYTHON))
gpu-check:
	$(CHECK) -m tests.gpu -v; checks=$$?; $(CHECK) benchmarks/run.py gpu && exit $$checks

# Keeps the versions that are pinned already. torch pins its own CUDA libraries, so they are left to it.
COMPILE := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate pyproject.toml
pins:
	$(COMPILE) -o envs/main.txt
	grep -vE '^(nvidia-|cuda-|triton)' envs/main.txt > .venv/pins && cp .venv/pins envs/main.txt
	$(COMPILE) --extra dev -c envs/main.txt -o envs/dev.txt
	grep -vE '^(nvidia-|cuda-|triton)' envs/dev.txt | grep -vxFf envs/main.txt > .venv/pins && cp .venv/pins envs/dev.txt
	{ echo "# Made from main.txt by \`make pins\`: Snakemake copies this file away from its neighbours."; \
	    printf 'channels:\n  - conda-forge\ndependencies:\n  - python=3.11\n  - pip\n  - pip:\n'; \
	    sed -nE 's/^[a-z].*/      - "&"/p' envs/main.txt; } > envs/main.yaml
