PYTHON ?= python3
BIN := .venv/bin
# Each set-up is redone only when pyproject.toml changes.
READY := .venv/ready

.PHONY: demo test lint data bench install

demo: install
	$(BIN)/hvf run studies/example-1/study.yaml

install: $(READY)-all

test: $(READY)-test
	$(BIN)/pytest -n 2 -m "not slow"

lint: $(READY)-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy hvf

data: $(READY)-test
	for script in studies/*/make_data.py; do $(BIN)/python $$script || exit; done

bench: $(READY)-bench
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/kernel.py
	$(BIN)/python benchmarks/real_size.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

$(READY)-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
