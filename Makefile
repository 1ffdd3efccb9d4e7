SHELL := bash
IN_VENV := source .venv/bin/activate &&

.PHONY: setup demo test lint mini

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
test: lint
	$(IN_VENV) python -m compileall -q physeval_model physeval_ros
	$(IN_VENV) python -m pytest -n 2 --dist loadgroup --no-loadscope-reorder

lint: setup
	$(IN_VENV) python -m ruff check . && python -m ruff format --check . && python -m mypy && lint-imports
