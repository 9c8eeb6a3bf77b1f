# `make demo`, `make test` and `make bench` set up all they need, given Python 3.11 or later and Rust.
PYTHON ?= python3
BIN := .venv/bin
PARITY := .venv-parity/bin
SECONDS ?= 200
WHEELS := target/wheel
TARGETS ?= x86_64-unknown-linux-gnu aarch64-unknown-linux-gnu
ARM := .venv-arm
ARM_INSTALL := $(BIN)/uv pip install --quiet --target $(ARM)/packages --python-version 3.14 --python-platform aarch64-manylinux_2_28
NEWEST := .venv-newest/bin
# Installs into the environment whose programs are in $(1).
install = $(BIN)/uv pip install --quiet --python $(1)/python
reinstall = $(call install,$(1)) --no-deps --reinstall
# The threads of torch and BLAS spin while they wait, which would take the cores from the other tests.
pytest = OMP_NUM_THREADS=1 $(1)/pytest -q --numprocesses 2 --dist worksteal --durations 15
# The tests that run a trainer, a cluster, a compiler or another library's whole pipeline.
WITH_HEAVY_PEERS := parity cuda frontends loader/trainers pack/test_ray.py imgaug/test_dataloader_workers.py \
	sources/test_addresses.py datasets/test_beside_datasets.py recipes/test_ultralytics.py audio/test_backends.py audio/test_jasper.py \
	audio/test_dali_files.py
# The files with tests of kernels that import nothing heavy.
OF_KERNELS := audio/test_effects.py audio/test_load.py audio/test_log_mel.py audio/test_resample.py datasets/test_kernels.py \
	image/test_decoding.py image/test_planar.py image/test_regions.py image/test_simd_levels.py \
	imgaug/test_colours.py imgaug/test_filters.py \
	imgaug/test_kernels.py imgaug/test_mixing.py loader/test_checksums.py loader/test_fits.py loader/test_pixels.py program reduce

# Some peers call home unless told not to.
export NO_ALBUMENTATIONS_UPDATE := 1
export ALBUMENTATIONS_NO_TELEMETRY := 1
export ALBUMENTATIONS_OFFLINE := 1
export RAY_USAGE_STATS_ENABLED := 0
export HF_DATASETS_OFFLINE := 1
export HF_HUB_DISABLE_TELEMETRY := 1
export YOLO_OFFLINE := 1
export YOLO_AUTOINSTALL := false
export UV_HTTP_TIMEOUT ?= 180
# One interpreter for maturin and cargo, or each would rebuild the other's PyO3.
export PYO3_PYTHON := $(CURDIR)/$(BIN)/python
# Packages are installed uncompiled, so without this every process would compile torch anew.
unexport PYTHONDONTWRITEBYTECODE

.NOTPARALLEL:
.PHONY: demo check test-quick test test-python test-rust test-parity build-wheel lint lint-source lint-stub lint-rust lint-workflows site bench fuzz
.PHONY: dist test-install test-arm test-newest docs wheel develop format clean

demo: wheel
	$(BIN)/stoker bench

# Runs two lists of targets at once, and shows the output of the second after that of the first.
side_by_side = mkdir -p target; $(MAKE) $(2) > target/beside.log 2>&1 & beside=$$!; $(MAKE) $(1); first=$$?; \
	wait $$beside; second=$$?; cat target/beside.log; test $$first$$second = 00

# Link-time optimisation changes no result, and makes the build half as long again. Only the other targets need its speed.
check test: export CARGO_PROFILE_RELEASE_LTO := off

# The quick loop.
check: wheel .venv/.dev
	+@$(call side_by_side,test-quick,-o wheel lint test-rust)

test-quick:
	$(call pytest,$(BIN)) $(addprefix --ignore tests/,$(WITH_HEAVY_PEERS))

# The wheel's last crates build one after the other, which leaves a core for every check that needs no wheel. Those run
# once, and so need nothing that would speed up a second run or a debugger.
test: export CARGO_INCREMENTAL := 0
test: export CARGO_PROFILE_DEV_DEBUG := false
test: export MYPY_CACHE_DIR := /dev/null
test: .venv/.build
	+@$(call side_by_side,build-wheel,.venv/.dev .venv-parity/.ready lint-rust test-rust lint-source site)
	$(call reinstall,$(BIN)) $(WHEELS)/*.whl
	+@$(call side_by_side,test-python,-o wheel lint-stub test-parity)

test-python:
	$(call pytest,$(BIN)) --ignore tests/parity

test-rust:
	cargo test --locked --workspace --exclude stoker-python --lib --quiet

test-parity: .venv-parity/.ready
	$(call reinstall,$(PARITY)) $(WHEELS)/*.whl
	$(call pytest,$(PARITY)) tests/parity

lint: lint-source lint-stub lint-rust

lint-source: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=python $(BIN)/lint-imports --no-logo
	$(BIN)/python tools/notices.py | diff --brief - THIRD-PARTY-NOTICES.md

lint-stub: wheel .venv/.dev
	$(BIN)/python -m mypy.stubtest stoker._native

# The manual, with its reference from the docstrings.
site: .venv/.dev
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build --strict --site-dir target/site

lint-rust: .venv/.created
	cargo fmt --all --check
	cargo fmt --check --manifest-path fuzz/Cargo.toml
	cargo clippy --locked --workspace --all-targets --quiet -- -D warnings

# Rewrites the tables of docs/performance.md.
bench: wheel .venv/.bench .venv-parity/.ready .venv-albumentations/.ready
	$(call reinstall,$(PARITY)) $(WHEELS)/*.whl
	$(call reinstall,.venv-albumentations/bin) $(WHEELS)/*.whl
	$(BIN)/python benches/publish.py $(ONLY) $(if $(PICTURES),--pictures "$(PICTURES)") $(if $(CLIPS),--clips "$(CLIPS)")

# Each target starts from the files that the tests leave behind. Our parsers are safe Rust, and need no sanitizer.
fuzz: wheel .venv/.dev
	command -v cargo-fuzz || cargo install cargo-fuzz
	$(BIN)/pytest -q tests/detection tests/sources/test_manifest.py tests/sources/corpora tests/datasets tests/image tests/pack/test_pack.py --basetemp target/seeds
	$(BIN)/python fuzz/seed.py target/seeds
	for target in $$(cargo fuzz list); do cargo fuzz run -O --sanitizer none $$target -- \
		-max_total_time=$(SECONDS) -timeout=5 -rss_limit_mb=1024 -max_len=8192 || exit; done

# Wheels for any Linux with glibc 2.28, such as RHEL 8, and an sdist. zig links them against that glibc.
dist: .venv/.dist
	rm -rf dist
	rustup target add $(TARGETS)
	for target in $(TARGETS); do PATH="$(CURDIR)/$(BIN):$$PATH" env -u PYO3_PYTHON \
		maturin build --release --zig --compatibility manylinux_2_28 --target $$target --out dist || exit; done
	$(BIN)/maturin sdist --out dist

# Run `make dist` before test-install, test-arm or test-newest. This installs the wheel, the sdist and the last commit,
# each in a clean environment; the last two build from cold.
test-install: .venv/.dist
	$(BIN)/auditwheel show dist/*x86_64.whl
	for source in dist/*x86_64.whl dist/*.tar.gz git+file://$(CURDIR); do $(BIN)/python tools/check_install.py $$source || exit; done

# The kernels against their NumPy twins, under qemu-user and on glibc 2.28. The CPU is that of Graviton 2: on qemu's
# default one, NumPy's matrix product gives wrong numbers, and so would the twins.
test-arm: $(ARM)/.ready
	$(ARM_INSTALL) --no-deps --reinstall dist/*aarch64.whl
	PYTHONPATH=$(ARM)/packages qemu-aarch64 -cpu neoverse-n1 -L $(ARM)/aarch64-conda-linux-gnu/sysroot $(ARM)/bin/python \
		-m pytest -q --timeout 900 -m kernel $(addprefix tests/,$(OF_KERNELS))

# The tests that need no heavy peer, on the newest CPython that conda-forge has. The few left out by name import DALI.
test-newest: .venv-newest/.ready
	$(call reinstall,$(NEWEST)) dist/*x86_64.whl
	$(call pytest,$(NEWEST)) $(addprefix --ignore tests/,$(WITH_HEAVY_PEERS)) -k "not (jasper or test_the_public_surface)"

lint-workflows:
	micromamba create --quiet --yes --prefix ./target/actionlint --channel conda-forge actionlint shellcheck
	PATH="$(CURDIR)/target/actionlint/bin:$$PATH" actionlint

docs: wheel .venv/.dev .venv-parity/.ready
	$(call reinstall,$(PARITY)) $(WHEELS)/*.whl
	$(PARITY)/python tools/freeze_imgaug.py
	$(PARITY)/python tools/parity.py
	$(BIN)/python tools/gallery.py
	$(BIN)/python tools/compile_table.py

build-wheel: .venv/.build
	rm -rf $(WHEELS)
	$(BIN)/maturin build --release --interpreter $(BIN)/python --out $(WHEELS)

wheel: build-wheel
	$(call reinstall,$(BIN)) $(WHEELS)/*.whl

# An editable install: changes to Python files take effect at once.
develop: .venv/.dev
	VIRTUAL_ENV=$(CURDIR)/.venv $(BIN)/maturin develop --release

format: .venv/.dev
	$(BIN)/ruff check --fix-only --quiet .
	$(BIN)/ruff format --quiet .
	cargo fmt --all
	cargo fmt --manifest-path fuzz/Cargo.toml
	$(BIN)/python tools/notices.py > THIRD-PARTY-NOTICES.md

clean:
	rm -rf target fuzz/target dist .venv .venv-* python/stoker/_native*.so

.venv/.created:
	$(PYTHON) -m venv $(@D)
	$(BIN)/python -m pip install --quiet "uv>=0.8"
	touch $@

.venv-parity/.created .venv-albumentations/.created: .venv/.created
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python $(@D)
	touch $@

.venv/.build .venv/.dev .venv/.bench .venv/.dist: .venv/.%: .venv/.created pyproject.toml
	$(call install,$(BIN)) --group build --group $*
	touch $@

.venv-albumentations/.ready: .venv-albumentations/.created pyproject.toml
	$(call install,$(@D)/bin) --group bench-albumentations
	touch $@

.venv-parity/.ready: .venv-parity/.created pyproject.toml
	$(call install,$(PARITY)) --group parity
	$(call install,$(PARITY)) --no-deps imgaug==0.4.0 imagecorruptions==1.1.2
	touch $@

$(ARM)/.ready: .venv/.created pyproject.toml
	CONDA_OVERRIDE_GLIBC=2.28 micromamba create --quiet --yes --prefix ./$(ARM) --platform linux-aarch64 --channel conda-forge \
		python=3.14 sysroot_linux-aarch64=2.28
	$(ARM_INSTALL) --group arm
	touch $@

.venv-newest/.ready: .venv/.created pyproject.toml
	micromamba create --quiet --yes --prefix ./$(@D) --channel conda-forge python
	$(call install,$(NEWEST)) --group build --group test --group peers
	touch $@
