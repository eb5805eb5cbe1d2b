PYTHON ?= python3
UV := .tools/uv/bin/uv
BIN := .venv/bin
# Installs are additive, so `make run` never removes what `make engines` added.
SYNC := $(UV) sync --quiet --frozen --inexact --python .tools/uv/bin/python
TEST_EXTRAS := --extra redacta --extra datafog --extra scrubadub --extra parquet --extra llm --extra mcp --extra dask --extra files --extra aws --extra azure --extra google
LOWEST := .tools/lowest
SPACY_MODEL := $(CURDIR)/.tools/spacy-model

.PHONY: run test test-quick test-lowest lowest test-litellm test-tools engines litellm lint docs

run: $(UV)
	@$(SYNC) --no-dev
	@$(BIN)/leakbench run --baseline baselines/patterns.jsonl

test: test-tools
	$(BIN)/pytest -n auto --dist loadfile

test-quick: test-tools
	$(BIN)/pytest -n auto --dist loadfile -m "not heavy and not slow"

# The published schemas and commands are worded by the locked msgspec and Typer, so they are compared only under those.
test-lowest: lowest
	$(LOWEST)/bin/leakbench run --baseline baselines/patterns.jsonl
	$(LOWEST)/bin/pytest -n auto --dist loadfile -m "not heavy and not slow" \
		-k "not published_schema and not reference_of_commands"

# The lowest version of each direct dependency that pyproject.toml allows, with the newest of all else.
lowest: $(UV)
	$(UV) venv --quiet --clear --python .tools/uv/bin/python $(LOWEST)
	$(UV) pip compile --quiet --python $(LOWEST)/bin/python --resolution lowest-direct \
		$(TEST_EXTRAS) pyproject.toml > $(LOWEST)/versions.txt
	$(UV) pip install --quiet --python $(LOWEST)/bin/python --compile-bytecode \
		-r $(LOWEST)/versions.txt --group dev --editable .

test-litellm: engines litellm
	$(BIN)/python examples/litellm/start.py $(BIN)/pytest tests/studies/gateway/test_litellm.py

# Compiled once here, and not by each test process.
test-tools: $(UV)
	@$(SYNC) $(TEST_EXTRAS) --compile-bytecode
	@$(BIN)/python -m compileall -q src

# Transformers with PyTorch, which is kept out of the lock so that pip's settings choose its build.
# Presidio with its spaCy model, from conda-forge where there is micromamba and else from spaCy.
engines: $(UV)
	$(SYNC) $(TEST_EXTRAS) --extra presidio --extra transformers
	.tools/uv/bin/python -m pip --python $(BIN)/python install --quiet --disable-pip-version-check torch==2.13.0
	@if $(BIN)/python -c 'import importlib.util as u, sys; sys.exit(not u.find_spec("en_core_web_sm"))'; then :; \
	elif command -v micromamba >/dev/null; then \
		micromamba create -y -q -p "$(SPACY_MODEL)" -c conda-forge --no-deps spacy-model-en_core_web_sm=3.8.0 && \
		echo "$(SPACY_MODEL)" > "$$($(BIN)/python -c 'import site; print(site.getsitepackages()[0])')/spacy-model.pth"; \
	else $(UV) pip install --quiet pip && $(BIN)/python -m spacy download en_core_web_sm; fi

# In an environment of its own: its pins cannot share a lock with ours.
litellm: $(UV)
	$(UV) venv --quiet --allow-existing --python .tools/uv/bin/python .tools/litellm
	$(UV) pip install --quiet --python .tools/litellm/bin/python -r examples/litellm/requirements.txt

lint: test-tools
	$(UV) lock --quiet --check
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: test-tools
	$(BIN)/python -m scripts.schemas
	$(BIN)/python -m scripts.commands

$(UV):
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "leakbench needs Python 3.11 or later. Name one: make PYTHON=python3.11")'
	@echo "Setting up .venv ..."
	@$(PYTHON) -m venv .tools/uv
	@.tools/uv/bin/python -m pip install --quiet --disable-pip-version-check uv
