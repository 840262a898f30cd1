# Every target sets itself up in .venv. Inside the conda environment, or with VENV=, it uses the active Python.
PYTHON ?= python3
VENV ?= $(if $(filter gofkit,$(notdir $(CONDA_PREFIX))),,.venv)
BIN := $(if $(VENV),$(VENV)/bin/)
READY := $(if $(VENV),$(VENV)/.installed)
GOFKIT := $(BIN)python -m gofkit

.PHONY: reproduce accept test quick lab data run grade book bench calibration lock

reproduce: $(READY)  ## run every notebook, write every figure, print the ledger
	$(GOFKIT) reproduce $(ARGS)

accept: $(READY)  ## after editing or adding a notebook: make accept NOTEBOOK="housefly errata"
	$(GOFKIT) reproduce --accept $(NOTEBOOK) $(ARGS)

test: $(READY)  ## ARGS go to pytest
	$(BIN)ruff check .
	$(BIN)ruff format --check .
	$(BIN)mypy
	OMP_NUM_THREADS=1 $(BIN)python -m pytest -n auto --dist loadfile --nbval --nbval-current-env $(ARGS)

quick: $(READY)  ## the tests that aren't marked slow
	OMP_NUM_THREADS=1 $(BIN)python -m pytest -q -n auto -m "not slow" tests $(ARGS)

lab: $(READY)
	$(BIN)python -m jupyterlab notebooks/00_overview.ipynb --ServerApp.root_dir=. $(ARGS)

data: $(READY)  ## make data ARGS="--season 2018"
	$(GOFKIT) data $(ARGS)

run: $(READY)  ## make run NOTEBOOK=housefly ARGS="-p k=14 -p mimicries=500"
	$(GOFKIT) run $(NOTEBOOK) $(ARGS)

grade: $(READY)  ## make grade SUBMISSIONS=submissions.zip COURSE=course; with neither, a synthetic class
	$(GOFKIT) grade $(if $(SUBMISSIONS),"$(SUBMISSIONS)" --course "$(COURSE)",--demo results/demo) $(ARGS)

book: $(READY)
	$(BIN)python -m sphinx -W --keep-going -q -E -c docs -d build/doctrees . build/book
	@echo "Open build/book/index.html"

bench: $(READY)  ## the timings in docs/evidence/
	$(BIN)python -m pip install -q -c requirements.lock fastcluster pingouin
	$(BIN)python benchmarks/speed.py
	$(BIN)python benchmarks/studies.py speed
	$(BIN)python benchmarks/regression.py speed memory
	$(BIN)python benchmarks/fits.py speed
	$(BIN)python benchmarks/grading.py --students 16
	$(BIN)python benchmarks/growth.py
	$(BIN)python benchmarks/waiting.py

calibration: $(READY)  ## the error rates in docs/evidence/, in about an hour
	$(BIN)python benchmarks/false_alarms.py recording dependence unseen --replications 1000
	$(BIN)python benchmarks/false_alarms.py censoring families --replications 500
	$(BIN)python benchmarks/false_alarms.py regression --replications 300
	$(BIN)python benchmarks/lookalikes.py
	$(BIN)python benchmarks/real_columns.py
	$(BIN)python benchmarks/interval_coverage.py
	$(BIN)python benchmarks/calibration.py univariate_power other_power multivariate_power multivariate_size location papers_power --replications 400
	$(BIN)python benchmarks/calibration.py family_size rounded_normal_size bands large_samples --replications 200
	$(BIN)python benchmarks/robust_power.py --replications 60
	$(BIN)python benchmarks/regression.py first second ordered sorted --samples 80
	$(BIN)python benchmarks/regression.py coverage
	$(BIN)python benchmarks/studies.py size
	$(BIN)python benchmarks/studies.py options

lock:  ## needs uv
	uv pip compile -q --universal --python-version 3.11 --all-extras --no-header --no-annotate pyproject.toml -o requirements.lock

$(VENV)/.installed: pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.exit(None if sys.version_info >= (3, 11) else "gofkit needs Python 3.11 or later: try make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)python -m pip install -q -c requirements.lock -e ".[book,course,dask,lab,test]"
	@touch $@
