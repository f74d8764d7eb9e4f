# Each target first installs what it lacks; setup/packages.txt has the list.

BUILD := $(or $(CARGO_TARGET_DIR),target)/release
TOOLS := $(CURDIR)/target/tools
# The options of `softwarp install`, such as `--user` or `--prefix /opt/softwarp`.
INSTALL_OPTIONS ?=
# Seconds after which a test program is ended and fails, so that a hang cannot hold up the rest.
TEST_TIMEOUT ?= 900
AS_ROOT := $(if $(filter 0,$(shell id -u))$(filter --user,$(INSTALL_OPTIONS)),,sudo)

export PYTHON ?= $(TOOLS)/venv/bin/python

.PHONY: build bench demo test update-filetests lint install uninstall package

build:
	setup/install.sh build
	cargo build --release --workspace --locked

demo: build
	setup/install.sh demo
	$(MAKE) --no-print-directory -C examples/demo OUT=$(abspath $(BUILD))
	$(BUILD)/softwarp run -- $(BUILD)/demo $(BUILD)/fractal.bc $(BUILD)/fractal.spv target/demo.png

test: export SOFTWARP_VERIFY := on
# Tests start the programs and load the library, which `cargo test` alone does not build.
test:
	setup/install.sh build demo test package python
	cargo build --release --workspace --locked --all-targets
	cargo test --release --workspace --locked --no-fail-fast \
		--config 'target."cfg(unix)".runner = "timeout --foreground --verbose --kill-after 10 $(TEST_TIMEOUT)"'
	$(BUILD)/softwarp run -- $(BUILD)/softwarp-conformance --piglit --jobs $(shell nproc) --timeout 300 \
		--baseline conformance/baseline.toml --results target/piglit

# Writes what the compiler now gives into each file test. Read the diff before you commit it.
update-filetests:
	UPDATE_FILETESTS=1 cargo test --release --workspace --locked --test files

# BENCH_OPTIONS go to bench/run.py, such as `--only yardstick/ --rounds 1`.
bench: build
	setup/install.sh demo python bench
	$(MAKE) --no-print-directory -C bench LIBRARY=$(abspath $(BUILD))/libsoftwarp.so OPTIONS='$(BENCH_OPTIONS)'

lint:
	setup/install.sh build python
	cargo fmt --check
	$(TOOLS)/venv/bin/ruff check .
	git ls-files -z '*.py' ':!*test_*.py' ':!*conftest.py' | xargs -0 -r -n 1 $(TOOLS)/venv/bin/mypy
	cargo clippy --release --workspace --locked --all-targets -- -D warnings

install uninstall: build
	$(AS_ROOT) $(BUILD)/softwarp $@ $(INSTALL_OPTIONS)

package: build
	setup/install.sh package
	vendor-icd-file/package.sh $(BUILD) target/package
