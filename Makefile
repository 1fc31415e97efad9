PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test lint man corpora bench

demo: $(VENV)/installed
	@rm -rf build/demo
	@scripts/demo $(BIN) build/demo

test: $(VENV)/installed-test
	$(BIN)/python -m pytest --numprocesses auto --dist worksteal $(TESTS)

lint: $(VENV)/installed-test $(VENV)/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

man: $(VENV)/installed
	mkdir -p build
	$(BIN)/python -m scripts.man_page > build/spamnb.1
	mv build/spamnb.1 man/spamnb.1

# CORPORA names a folder that already has them.
corpora:
	$(if $(CORPORA),,$(PYTHON) corpora/fetch.py $(if $(LINGSPAM),--lingspam "$(LINGSPAM)"))

BENCHMARKS = speed server hostile first_weeks daily accuracy disguise upsets corrections kinds \
	tables folders meaning
OPTIONS_speed = $(if $(AGAINST),--against "$(AGAINST)")
OPTIONS_tables = $(if $(SMS),--sms "$(SMS)")

bench: $(VENV)/installed-test corpora
	@command -v bogofilter >/dev/null && command -v sievec >/dev/null || \
		{ echo "make bench needs bogofilter and Dovecot (Debian: bogofilter-bdb dovecot-imapd dovecot-sieve)"; exit 1; }
	@$(foreach name,$(BENCHMARKS),echo; echo "# benchmarks.$(name), at $$(date +%T)"; \
		$(BIN)/python -m benchmarks.$(name) $(OPTIONS_$(name)) || failed="$$failed $(name)";) \
		test -z "$$failed" || { echo "These failed:$$failed"; exit 1; }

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
