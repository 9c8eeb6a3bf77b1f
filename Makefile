# `make demo`, `make test` and `make bench` set up all they need, given Python 3.11 or later and Rust.
PYTHON ?= python3
BIN := .venv/bin
PARITY := .venv-parity/bin
CUDA ?= 13
GPU := .venv-gpu/bin

# Some peers call home unless told not to.
export NO_ALBUMENTATIONS_UPDATE := 1
export ALBUMENTATIONS_NO_TELEMETRY := 1
export ALBUMENTATIONS_OFFLINE := 1
export RAY_USAGE_STATS_ENABLED := 0
export HF_DATASETS_OFFLINE := 1
export HF_HUB_DISABLE_TELEMETRY := 1
# One interpreter for maturin and cargo, or each would rebuild the other's PyO3.
export PYO3_PYTHON := $(CURDIR)/$(BIN)/python

.NOTPARALLEL:
.PHONY: demo test lint bench test-gpu bench-gpu gpu-wheel docs wheel develop format clean

demo: wheel
	$(BIN)/stoker bench

test: wheel lint .venv-parity/.ready
	cargo test --locked --workspace --exclude stoker-python --quiet
	$(PARITY)/pip install --quiet --no-deps --force-reinstall dist/*.whl
	$(PARITY)/pytest -q tests/parity > dist/parity.log & beside=$$!; \
	$(BIN)/pytest -q --ignore tests/parity; own=$$?; \
	wait $$beside; parity=$$?; cat dist/parity.log; test $$own$$parity = 00

lint: wheel .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest stoker._native
	$(BIN)/python tools/notices.py | diff --brief - THIRD-PARTY-NOTICES.md
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets --quiet -- -D warnings

bench: wheel .venv/.bench .venv-parity/.ready
	$(PARITY)/pip install --quiet --no-deps --force-reinstall dist/*.whl
	$(PARITY)/python benches/imgaug_pool.py
	$(BIN)/python benches/detection_pipeline.py $(DATA)
	$(BIN)/python benches/augmenters.py
	$(PARITY)/python benches/catalogue.py
	$(BIN)/python benches/scan.py
	$(BIN)/python benches/speech.py $(SPEECH)
	$(BIN)/python benches/arrow_arrays.py --json dist/arrow_arrays.json
	$(BIN)/python benches/reductions.py
	cargo bench --locked --package stoker-image --bench kernels -- --warm-up-time 0.3 --measurement-time 1

# These need a GPU. With WHEEL=path they need no Rust.
test-gpu: gpu-wheel
	$(GPU)/pytest -q tests/gpu -k device --ignore tests/gpu/test_toolchains.py
	compute-sanitizer --error-exitcode 1 --report-api-errors no $(GPU)/pytest -q tests/gpu -k "device and (each_dtype or silent or cpus_bits)"

bench-gpu: gpu-wheel
	$(GPU)/python benches/reductions.py --gpu

gpu-wheel: .venv-gpu/.created $(if $(WHEEL),,wheel)
	$(GPU)/pip install --quiet --group test "$$(ls $(or $(WHEEL),dist/*.whl))[cuda$(CUDA)]"
	$(GPU)/pip install --quiet --no-deps --force-reinstall $(or $(WHEEL),dist/*.whl)
	$(GPU)/python -c "from stoker import _cuda; _cuda.cupy()"

docs: wheel .venv-parity/.ready
	$(PARITY)/pip install --quiet --no-deps --force-reinstall dist/*.whl
	$(PARITY)/python tools/parity.py
	$(BIN)/python tools/gallery.py

wheel: .venv/.build
	rm -rf dist
	$(BIN)/maturin build --release --interpreter $(BIN)/python --out dist
	$(BIN)/pip install --quiet --no-deps --force-reinstall dist/*.whl

# An editable install: changes to Python files take effect at once.
develop: .venv/.dev
	VIRTUAL_ENV=$(CURDIR)/.venv $(BIN)/maturin develop --release

format: .venv/.dev
	$(BIN)/ruff check --fix-only --quiet .
	$(BIN)/ruff format --quiet .
	cargo fmt --all
	$(BIN)/python tools/notices.py > THIRD-PARTY-NOTICES.md

clean:
	rm -rf target dist .venv .venv-parity .venv-gpu python/stoker/_native*.so

# Dependency groups need pip 25.1.
.venv/.created .venv-parity/.created .venv-gpu/.created:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet "pip>=25.1"
	touch $@

.venv/.build .venv/.dev .venv/.bench: .venv/.%: .venv/.created pyproject.toml
	$(BIN)/pip install --quiet --no-compile --group build --group $*
	touch $@

.venv-parity/.ready: .venv-parity/.created pyproject.toml
	$(PARITY)/pip install --quiet --no-compile --group parity
	$(PARITY)/pip install --quiet --no-deps imgaug==0.4.0 imagecorruptions==1.1.2
	touch $@
