# Every target sets up what it needs, given Python 3.11+, make and a C++ compiler.
PYTHON ?= python3
VENV ?= .venv
DATA ?= ../shared/datasets
CHROMIUM ?= /usr/bin/chromium
RUN = $(VENV)/bin/python
SOURCES = setup.py pyproject.toml $(shell find ordinal_dml -name '*.pyx' -o -name '*.pxd' -o -name '*.h')
COMPILED_TESTS = tests/cmoml/test_count.py tests/cmoml/test_gradient.py \
	tests/mcvsvor/test_mcvsvor.py tests/search tests/storage

.PHONY: demo test test-browser test-clang test-one-lane test-windows test-arm test-versions sanitize
.PHONY: lint docs pictures benchmark benchmark-raw upstream wheel

demo: $(VENV)/package
	$(RUN) docs/demo.py

test: $(VENV)/package $(VENV)/group-test
	$(RUN) -m pytest -n 2 --dist loadfile

test-browser: $(VENV)/package $(VENV)/group-browser
	CHROMIUM=$(CHROMIUM) $(RUN) -m pytest tests/browser/test_browser.py

lint: $(VENV)/package $(VENV)/group-lint
	$(RUN) -m ruff check .
	$(RUN) -m ruff format --check .
	$(RUN) -m mypy

docs: $(VENV)/package $(VENV)/group-docs
	$(RUN) -m sphinx -W --keep-going -q -b html docs build/docs

pictures: $(VENV)/package $(VENV)/group-docs
	mkdir -p build/pictures && cd build/pictures && $(abspath $(RUN)) $(CURDIR)/docs/demo.py
	cd build/pictures && $(abspath $(RUN)) $(CURDIR)/docs/run_page.py \
	$(patsubst %,$(CURDIR)/docs/%.md,distance explanations examples worked_example)
	cp build/pictures/*.png docs/pictures

benchmark: $(VENV)/benchmark
	$(RUN) contrib/benchmarks/run.py --data $(DATA) $(PARTS)

benchmark-raw: $(VENV)/benchmark
	$(RUN) contrib/benchmarks/run.py accuracy report --suites raw

upstream: $(VENV)/package $(VENV)/group-test
	$(RUN) contrib/upstream/check.py $(TREE)

wheel: $(VENV)/group-release
	.ci/wheel $(abspath $(RUN))

test-clang: $(VENV)/package $(VENV)/group-test $(VENV)/group-release
	CC=clang CXX=clang++ .ci/from_archive $(abspath $(RUN)) clang

# Every branch that MSVC compiles, since it has no generic vectors.
test-one-lane: $(VENV)/package $(VENV)/group-test $(VENV)/group-release
	CPPFLAGS=-DORDINAL_DML_ONE_LANE .ci/from_archive $(abspath $(RUN)) one_lane \
	$(COMPILED_TESTS) tests/cmoml/test_properties.py tests/test_documentation.py tests/pydml/test_upstream.py

# These two need system packages, and say which.
test-windows: $(VENV)/tools $(VENV)/group-release
	.ci/cross $(abspath $(RUN)) windows tests --pyargs ordinal_dml

test-arm: $(VENV)/tools $(VENV)/group-release
	.ci/cross $(abspath $(RUN)) arm $(COMPILED_TESTS) -k "not pydml"

sanitize: $(VENV)/package $(VENV)/group-test $(VENV)/group-release
	.ci/sanitize $(abspath $(RUN))

test-versions: $(VENV)/group-versions
	.ci/versions $(abspath $(VENV))/bin/uv

$(VENV)/tools:
	$(PYTHON) -m venv $(VENV)
	$(RUN) -m pip install -q -U pip setuptools wheel cython numpy scipy six
	touch $@

# pydml's modules are almost plain Python, so optimising them would only cost time.
$(VENV)/pydml: $(VENV)/tools
	CFLAGS="-O0 -g0" CXXFLAGS="-O0 -g0" $(RUN) -m pip install -q --no-build-isolation pydml==0.1.0
	touch $@

$(VENV)/package: $(VENV)/pydml $(SOURCES)
	$(RUN) -m pip install -q --no-build-isolation -e .
	touch $@

$(VENV)/benchmark: $(VENV)/package
	$(RUN) -m pip install -q --no-build-isolation -e '.[benchmark]'
	touch $@

$(VENV)/group-%: $(VENV)/tools pyproject.toml
	$(RUN) -m pip install -q --group $*
	touch $@
