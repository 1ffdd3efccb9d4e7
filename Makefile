SHELL := bash
IN_VENV := source .venv/bin/activate &&

.PHONY: setup demo test lint

setup:
	@bash scripts/setup.sh

demo: setup
	$(IN_VENV) physeval demo --out out/demo

test: lint
	$(IN_VENV) pytest

lint: setup
	$(IN_VENV) ruff check . && ruff format --check . && mypy && lint-imports
