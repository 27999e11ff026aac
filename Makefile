# Each target sets up .venv first, so all that a new machine needs is Python 3.11+ and a C compiler.
PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
NATIVE := $(shell find kernels stratum validator -name '*.c' -o -name '*.h')

.PHONY: install demo check test simulate lint clean

install: $(INSTALLED)

demo: $(INSTALLED)
	$(BIN)/assay demo

# Tests start Assay hundreds of times, and some machines tell Python to keep no bytecode.
# Many spend their time waiting, so there are two workers for each core.
test: $(INSTALLED)
	$(BIN)/python -m compileall -q cli proxy miner validator stratum kernels
	$(BIN)/pytest -n $$((2 * $$(getconf _NPROCESSORS_ONLN))) --maxprocesses 8 $(TESTS)

# These need no system program, and few of them start a process.
QUICK := tests/stratum tests/validator tests/simulator tests/proxy/scenes tests/proxy/health \
	$(addprefix tests/proxy/test_,$(addsuffix .py,config extranonce pacing prices shares split))

check: lint
	$(MAKE) test TESTS="$(QUICK) --ignore tests/validator/test_reading.py -k 'not opencl'"

# Without COUNT, seeds run for three minutes.
simulate: $(INSTALLED)
	$(BIN)/python -m tests.simulator $(if $(FIRST),--first $(FIRST)) $(if $(COUNT),--count $(COUNT))

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

clean:
	rm -rf .venv build dist *.egg-info
	find kernels stratum validator -name '*.so' -delete

$(INSTALLED): pyproject.toml setup.py constraints.txt $(NATIVE)
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e '.[test,lint]'
	touch $@
