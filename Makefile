PYTHON ?= python3

.PHONY: report test lint clean

report: .venv-report/ready
	.venv-report/bin/hebbflow reproduce --out report

test: .venv-test/ready
	.venv-test/bin/python -m pytest -n auto --dist worksteal

lint: .venv-test/ready
	.venv-test/bin/ruff check .
	.venv-test/bin/ruff format --check .
	.venv-test/bin/mypy

.venv-report/ready: pyproject.toml
	$(PYTHON) -m venv .venv-report
	.venv-report/bin/python -m pip install --quiet --editable .
	touch $@

.venv-test/ready: pyproject.toml
	$(PYTHON) -m venv .venv-test
	.venv-test/bin/python -m pip install --quiet --editable ".[test,lint]"
	touch $@

clean:
	rm -rf .venv-report .venv-test report
