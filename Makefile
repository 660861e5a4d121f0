PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: install demo test test-plugins lint wheel versions

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

demo: install
	$(BIN)/python -m fsreg model=ldkl reg=stochastic

test: install
	$(BIN)/python -m pytest --numprocesses 2 --dist worksteal

# The example plugins stay out of .venv, where they would join every other test and benchmark.
test-plugins: install
	rm -rf build/plugins plugins/*/build
	$(BIN)/pip install --quiet --no-index --no-build-isolation --target build/plugins plugins/*/
	PYTHONPATH=build/plugins $(BIN)/python -m pytest plugins

wheel: install
	$(BIN)/python .ci/check_wheel.py

versions: install
	$(BIN)/python .ci/check_versions.py

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
