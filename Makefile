PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: run test test-quick models lint bench fuzz constraints messages

# make run [SOURCE=folder-or-address] [PORT=8000]
run: $(VENV)/.product
	$(BIN)/geniusfilter $(if $(SOURCE),serve "$$SOURCE",demo) $(if $(PORT),--port $(PORT))

test: $(VENV)/.test
	$(BIN)/pytest $(PYTEST_FLAGS)

test-quick: $(VENV)/.test
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n auto --dist loadfile -m "not slow and not browser" $(PYTEST_FLAGS)

# Downloads both default embedding models, 650 MB. Without them, their tests are skipped.
models: $(VENV)/.product
	$(BIN)/python -m tests.support.default_models

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/django-admin makemigrations --check --dry-run --settings tests.settings

# make bench [BENCH_FLAGS="--parts search jobs --large 10000"]
bench: $(VENV)/.test .venv-peers/.installed
	@$(BIN)/python -m benchmarks.speed $(BENCH_FLAGS)

# make fuzz [FUZZ_FLAGS="html --seconds 600"]
fuzz: $(VENV)/.fuzz
	$(BIN)/python -m tests.fuzz $(FUZZ_FLAGS)

# Merges the site's strings into the catalogs, and compiles them. Needs GNU gettext.
messages: $(VENV)/.product
	$(BIN)/django-admin makemessages --all --extension html,xml,py --no-obsolete --no-location --no-wrap \
		--ignore tests --ignore panel
	$(BIN)/django-admin compilemessages --ignore '.*'

# Pins the newest versions that pyproject.toml allows.
constraints:
	$(PYTHON) -m venv --clear $(VENV)
	$(BIN)/pip install --quiet --editable '.[test,lint]'
	$(BIN)/pip freeze --exclude-editable > constraints.txt

.venv-peers/.installed: benchmarks/peers.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet --requirement $<
	touch $@

$(VENV)/.product: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

$(VENV)/.test $(VENV)/.lint $(VENV)/.fuzz: $(VENV)/.%: $(VENV)/.product
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[test,$*]'
	touch $@
