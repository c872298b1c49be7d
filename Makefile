PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
INSTALLED := .venv/.installed

NOTEBOOKS := $(wildcard notebooks/[0-9]*_*.ipynb)
PAGES := $(subst 0_start,index,$(NOTEBOOKS:notebooks/%.ipynb=reports/%.html))
SOURCES := $(NOTEBOOKS) $(wildcard data/*/* data/*/*/* data/*/*/*/*/run.json)
SOURCES += $(wildcard lib/*/*.py lib/*/*/*.py tools/*/*.py tools/*/*/*.py tools/*/*/*/*.py tools/*/*/templates/*)

.PHONY: all live test lab tidy

# The pages show our recorded timings, and are built two at a time. LIVE=1 times this machine instead.
all: $(if $(filter 1,$(LIVE)),live,reports/.built)
	@echo "Open reports/index.html"

live: $(INSTALLED)
	$(BIN)/labbook build

# A page that is missing, or was rebuilt with other parameters, counts as a changed source.
reports/.built: $(INSTALLED) $(SOURCES) $(PAGES)
	$(BIN)/labbook build --jobs 2 -p live=false
	@touch $@

$(PAGES):

# ALL=1 adds the slow tests, as CI does.
test: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -q -n 2 --dist loadfile $(if $(ALL),,-m "not (slow or llamacpp or browser or compiler or arm)")

lab: $(INSTALLED)
	$(BIN)/labbook lab

# Before a commit: clear the notebooks' outputs and format the code.
tidy: $(INSTALLED)
	$(BIN)/jupyter nbconvert --clear-output notebooks/*.ipynb
	$(BIN)/ruff format .

$(INSTALLED): pyproject.toml
	@$(PYTHON) -c "import sys; sys.exit(sys.version_info < (3, 11) and 'Python 3.11 or newer is needed: make PYTHON=python3.11')"
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	@touch $@
