PYTHON ?= python3
SEED ?= 0
# The main theorems, which take under a minute. `make run EXPERIMENTS=` runs every shipped experiment.
EXPERIMENTS ?= logistic unbalanced-3 finite-logistic gaussian optimizer
BIN := .venv/bin
DEV := .[all,dev]
# Python's own pip, if it has one, spares the seconds of putting another in the environment.
pip = $(PYTHON) -m pip --python $(BIN)/python install --quiet $(1) \
	|| { $(BIN)/python -m ensurepip && $(BIN)/python -m pip install --quiet $(1); }
# uv sets up in seconds; pip takes over where only its own configuration reaches a package index.
install = $(BIN)/uv pip install --quiet --python $(BIN)/python -e '$(1)' || $(call pip,-e '$(1)')

# uv leaves compiling to the first import. Without the cache, every worker would compile scipy again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run report test lint docs wheel-check lowest

run: .venv/.run
	$(BIN)/theorycheck run $(EXPERIMENTS) --profile quick --seed $(SEED) --out build/quick

report: .venv/.run
	$(BIN)/theorycheck run --profile full --out build/full
	rm -rf figures
	cp -R build/full/report.md build/full/appendix.md build/full/figures .

test: .venv/.dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -n auto --dist worksteal

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: .venv/.docs
	$(BIN)/mkdocs build

wheel-check: $(BIN)/uv
	bash .ci/check-wheel

lowest: $(BIN)/uv
	bash .ci/check-lowest

$(BIN)/uv:
	$(PYTHON) -m venv --without-pip .venv
	$(call pip,uv)

.venv/.run: pyproject.toml | $(BIN)/uv
	$(call install,.)
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/uv
	$(call install,$(DEV))
	touch $@

.venv/.docs: pyproject.toml | $(BIN)/uv
	$(call install,.[docs])
	touch $@
