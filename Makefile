# Everything runs in .venv, which uv builds from uv.lock. uv itself is installed into .tools if the machine lacks it.
UV := $(or $(shell command -v uv),.tools/bin/uv)
BIN := .venv/bin
# Cluster tests mostly wait for pods and minutes, so more of them than cores run at once.
WORKERS ?= 6
# Tests and benchmarks start the command hundreds of times; without bytecode each start would compile it again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: help install test test-unit test-cluster test-smoke check generate
.DEFAULT_GOAL := help

help: ## List the targets
	@grep -hE '^[a-z-]+:.*## ' $(MAKEFILE_LIST) | sed -E 's/:.*## /\t/' | expand -t 18

.tools/bin/uv:
	python3 -m venv .tools
	.tools/bin/pip install --quiet uv

install: $(UV) ## Install the package and the development tools into .venv
	@$(UV) sync --quiet --locked --all-extras --compile-bytecode

# A period, the manual's commands, and the demo's warehouse under the chart.
SMOKE_TESTS := $(addprefix tests/cluster/, test_first_job.py test_manual_commands.py \
	production/test_chart.py::test_the_demo_runs_under_the_chart \
	production/test_chart.py::test_the_crds_are_stored_as_the_chart_renders_them)
# What users do every day, and the chart.
MAIN_TESTS := $(addprefix tests/cluster/, test_first_job.py test_manual_commands.py test_examples.py test_schedules.py \
	test_calendars.py test_dependencies.py test_month_close.py test_steering.py test_task_group_limit.py \
	test_node_graph.py test_retries_and_timeouts.py test_eviction.py test_backfill.py test_history_deletion.py \
	oncall/test_status_and_why.py oncall/test_steering_verbs.py oncall/test_no_silence.py production/test_check.py \
	production/test_conditions.py production/test_chart.py)

test: $(if $(K8S),,test-unit) test-cluster ## Run every test, setting up all that they need; K8S=1.30 runs the main ones on 1.30

test-unit: install ## Run the tests that need no server
	$(BIN)/pytest -q -n 2 tests/unit tests/simulation

test-cluster: install cluster-up ## Run the tests on real Kubernetes
	$(BIN)/pytest -q -n $(WORKERS) --dist loadgroup $(if $(K8S),$(MAIN_TESTS),tests/cluster)

test-smoke: install cluster-up ## Run a few minutes' worth of the tests on real Kubernetes
	$(BIN)/pytest -q -n 2 --dist loadgroup $(SMOKE_TESTS)

check: install ## Lint, check types and layers, and check that generated files are current
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m hack.generate --check

generate: install ## Write the files that are generated from the models
	$(BIN)/python -m hack.generate

include $(wildcard hack/*.mk)
