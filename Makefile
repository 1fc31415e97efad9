PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test lint corpora bench

demo: $(VENV)/installed
	@rm -rf build/demo
	@scripts/demo $(BIN) build/demo

test: $(VENV)/installed-test
	$(BIN)/python -m pytest --numprocesses auto --dist worksteal $(TESTS)

lint: $(VENV)/installed-test $(VENV)/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

corpora:
	$(PYTHON) corpora/fetch.py $(if $(LINGSPAM),--lingspam "$(LINGSPAM)")

bench: $(VENV)/installed-test corpora
	@command -v bogofilter >/dev/null && command -v procmail >/dev/null && command -v spamc >/dev/null && command -v sievec >/dev/null || \
		{ echo "make bench needs bogofilter, procmail, spamc and Dovecot (Debian: bogofilter-bdb procmail spamc dovecot-imapd dovecot-sieve)"; exit 1; }
	$(BIN)/python -m benchmarks.daily
	$(BIN)/python -m benchmarks.accuracy
	$(BIN)/python -m benchmarks.disguise
	$(BIN)/python -m benchmarks.upsets
	$(BIN)/python -m benchmarks.classes
	$(BIN)/python -m benchmarks.meaning
	$(BIN)/python -m benchmarks.corrections
	$(BIN)/python -m benchmarks.lessons
	$(BIN)/python -m benchmarks.growth
	$(BIN)/python -m benchmarks.kinds
	$(BIN)/python -m benchmarks.tables $(if $(SMS),--sms "$(SMS)")
	$(BIN)/python -m benchmarks.speed $(if $(LARGE),--large)
	$(BIN)/python -m benchmarks.hostile
	$(BIN)/python -m benchmarks.first_weeks
	$(BIN)/python -m benchmarks.server
	$(BIN)/python -m benchmarks.sorting
	$(BIN)/python -m benchmarks.folders

# The compat mode is a plain path entry, which adds nothing to each start of the filter.
INSTALL = $(BIN)/python -m pip install --quiet --disable-pip-version-check \
	--config-settings editable_mode=compat

$(VENV)/installed: pyproject.toml
	scripts/make-venv $(PYTHON) $(VENV)
	$(INSTALL) --editable .
	touch $@

$(VENV)/installed-%: $(VENV)/installed
	$(INSTALL) --editable '.[$*]'
	touch $@
