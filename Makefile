PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
READY := .venv/.ready

.PHONY: install demo lint test test-slow completions benchmarks

install: $(READY)

# OpenCV's usual build needs libGL. Without it, the headless build takes its place.
$(READY): pyproject.toml .python-version
	$(BIN)/python -V 2>/dev/null | grep -qxF "$$($(PYTHON) -V)" || $(PYTHON) -m venv --clear .venv
	$(BIN)/pip uninstall --quiet --yes opencv-python-headless 2>/dev/null
	$(BIN)/pip install --quiet --editable '.[dev]'
	$(BIN)/python -c 'import cv2' 2>/dev/null || { \
		$(BIN)/pip uninstall --quiet --yes opencv-python && $(BIN)/pip install --quiet opencv-python-headless; }
	touch $@

demo: $(READY)
	PATH="$(CURDIR)/$(BIN):$$PATH" bash examples/demo.sh

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

test: $(READY)
	$(BIN)/pytest

test-slow: $(READY)
	$(BIN)/pytest -m slow

completions: $(READY)
	$(BIN)/python completions/generate.py

benchmarks: $(READY)
	@$(BIN)/python benchmarks/speed
