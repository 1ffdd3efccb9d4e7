SHELL := bash
IN_VENV := source .venv/bin/activate &&
# Each process of a test run would compile its imports anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup demo test lint kernels mini

setup:
	@bash scripts/setup.sh

demo: setup
	$(IN_VENV) physeval demo --out out/demo

mini: setup
	$(IN_VENV) bash scripts/train_mini.sh

# `python -m`, because beside a ROS install the tools may be the system's, whose scripts do not use .venv.
test: export BROWSER_FOR_TESTS = 1
# Otherwise glibc maps each image anew, and the page faults take much of the time.
test: export MALLOC_MMAP_THRESHOLD_ = 33554432
test: export MALLOC_TRIM_THRESHOLD_ = 268435456
test: setup
	$(MAKE) --no-print-directory --jobs 2 --output-sync lint kernels
	$(IN_VENV) python -m pytest -n 2 --dist loadgroup --no-loadscope-reorder

kernels: setup
	$(IN_VENV) python test/compile_kernels.py

lint: setup
	$(IN_VENV) python -m ruff check . && python -m ruff format --check . && python -m mypy && lint-imports
