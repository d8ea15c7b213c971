PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint requirements.lock
TORCH := $(shell grep '^torch==' requirements.lock)

.PHONY: demo test bench install-check lint paper lock

demo: .venv/.installed
	$(BIN)/bo-service run studies/spibb_helicopter.toml
	$(BIN)/bo-service plot helicopter --out posterior.png

test: .venv/.dev-installed
	$(BIN)/pytest --numprocesses auto --maxprocesses 8

# ARGS takes the names of cases, and the options of benchmarks/bench.py.
bench: .venv/.bench-installed
	$(BIN)/python benchmarks/bench.py $(ARGS)

# Installs the wheel and the git URL in new environments, and uses them. It needs the network.
install-check: .venv/.dev-installed
	$(BIN)/python tests/packaging/install_check.py $(PYTHONS)

paper: .venv/.installed
	$(BIN)/python benchmarks/paper.py

lint: .venv/.dev-installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Pins whatever is installed in .venv.
lock: .venv/.dev-installed
	$(BIN)/pip freeze --exclude-editable | sed 's/+cpu$$//' | grep -Ev '^(nvidia|cuda|triton)' > requirements.lock

# On Linux the default torch brings gigabytes of CUDA libraries, which are of no use without a GPU.
.venv/.installed: pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	if [ "$$(uname)" = Linux ] && ! nvidia-smi -L >/dev/null 2>&1; then \
		$(INSTALL) '$(TORCH)+cpu' 2>/dev/null || \
		$(INSTALL) '$(TORCH)+cpu' --extra-index-url https://download.pytorch.org/whl/cpu; \
	fi
	$(INSTALL) --editable .
	touch $@

.venv/.dev-installed: .venv/.installed
	$(INSTALL) --editable '.[dev]'
	touch $@

.venv/.bench-installed: .venv/.dev-installed
	$(INSTALL) optuna-dashboard==0.21.0
	touch $@
