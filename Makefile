PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint benchmark gpu-check

demo: $(VENV)/.run
	$(BIN)/mien demo

test: $(VENV)/.dev
	$(BIN)/pytest --numprocesses 2

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: $(VENV)/.run .venv-fer/.ready .venv-mediapipe/.ready
	$(BIN)/python benchmarks/frame_time.py .venv-fer/bin/python .venv-mediapipe/bin/python $(CLIPS)

# On a Jetson, or beside an NVIDIA card with the CUDA toolkit on PATH: the contracts on the real hardware, then the
# flow's error and every stage's time beside the CPU's, with the device's name.
gpu-check:
	$(PYTHON) -m venv --system-site-packages .venv-gpu
	.venv-gpu/bin/pip install --quiet --editable '.[test,pycuda]'
	MIEN_TEST_HARDWARE=1 .venv-gpu/bin/pytest tests/device/test_contracts.py
	.venv-gpu/bin/mien bench

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.run: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ $(VENV)/.run

fer_version := 25.10.3
mediapipe_version := 0.10.21

.venv-%/.ready: benchmarks/%-requirements.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --requirement $<
	$(@D)/bin/pip install --quiet --no-deps $*==$($*_version)
	touch $@
