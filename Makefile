# `demo` and `test` need only rustup. The other targets also need Python 3.11 and micromamba; see docs/contributing.md.

TOOLS := $(CURDIR)/target/tools
export PATH := $(TOOLS)/python/bin:$(TOOLS)/conda/bin:$(PATH)
# Where `make edge` packs the quick build, for the checks of the edge and of the packages.
PACKED := target/packed

.PHONY: demo test build programs wasm-target tools lint lint-rest interop compat packed edge wasmtime cross zig dist bench soak mutants fuzz
.NOTPARALLEL:

# Most often this is a first build, which is quicker if it keeps nothing for the next.
demo: wasm-target
	CARGO_INCREMENTAL=0 cargo run --locked -- demo

# Many tests wait for a server, so more of them run at once than a small machine has cores.
test: wasm-target
	RUST_TEST_THREADS=$${RUST_TEST_THREADS:-4} cargo test --workspace --locked

# Fully optimised, at target/release/sallyport.
build: wasm-target
	cargo build --release --locked

# The same selection as `test`, so that cargo compiles nothing twice.
programs: wasm-target
	cargo build --workspace --all-targets --locked

# The build scripts would add it too, but two of them could race.
wasm-target:
	@rustup target list --installed | grep -qx wasm32-wasip2 || rustup target add wasm32-wasip2

tools: $(TOOLS)/conda/bin/node $(TOOLS)/python/installed $(TOOLS)/npm-installed

$(TOOLS)/conda/bin/node:
	micromamba create -qy -p $(TOOLS)/conda -c conda-forge nodejs=24 kubernetes-helm actionlint shellcheck docker-compose cargo-deny

$(TOOLS)/python/installed: tests/requirements.txt
	python3 -m venv $(TOOLS)/python
	$(TOOLS)/python/bin/pip install --no-compile -qr $<
	touch $@

$(TOOLS)/npm-installed: $(TOOLS)/conda/bin/node shells/package-lock.json shells/edge/package.json tests/interop/package.json
	npm ci --silent --prefix shells
	npm install --silent --prefix shells/edge
	npm install --silent --prefix tests/interop
	touch $@

lint: wasm-target lint-rest
	cargo clippy --workspace --all-targets --locked -- -D warnings

# All but clippy, which `.ci/run` runs as part of the build.
lint-rest: tools
	cargo fmt --all --check
	cargo-deny --workspace --locked check bans licenses sources
	ruff check tests
	ruff format --check tests
	npm run --silent --prefix shells lint
	shellcheck .ci/run $$(git ls-files '*.sh')
	actionlint

# Clients and suites that others wrote.
interop: programs tools
	SALLYPORT_TEST_BINARY=target/debug/sallyport pytest -q -rs tests/interop

# The same probes against safeguard-mcp's binary and ours.
compat: programs tools
	SALLYPORT_TEST_BINARY=target/debug/sallyport pytest -q -rs tests/compat

packed: programs tools
	rm -rf $(PACKED)
	target/debug/sallyport-edge-compose $(PACKED)/sallyport-edge.wasm
	target/debug/sallyport-edge-compose target/edge/taken-over.wasm --tools misbehaving
	node shells/edge/worker/build.mjs --component $(PACKED)/sallyport-edge.wasm --out $(PACKED)/worker
	node shells/npm/dist.mjs --binary target/debug/sallyport --out $(PACKED)

# One set of tests against the native binary, `jco serve` and workerd. jco takes as long as both others.
edge: export SALLYPORT_TEST_BINARY = target/debug/sallyport
edge: packed
	pytest -q -rs tests/edge -k jco & pytest -q -rs tests/edge -k 'not jco'; others=$$?; wait $$! && exit $$others

# The same set against `wasmtime serve`. Give WASMTIME to use an installed one.
WASMTIME ?= $(TOOLS)/wasmtime/bin/wasmtime
wasmtime: packed $(WASMTIME)
	WASMTIME=$(WASMTIME) SALLYPORT_TEST_BINARY=target/debug/sallyport pytest -q -rs tests/edge

$(TOOLS)/wasmtime/bin/wasmtime:
	CARGO_PROFILE_RELEASE_OPT_LEVEL=1 cargo install --locked --root $(TOOLS)/wasmtime wasmtime-cli@^48 \
		--no-default-features --features run,serve,cache,component-model-async,cranelift,parallel-compilation,pooling-allocator

# Windows under Wine; arm64 and the oldest x86-64 under qemu-user.
cross: wasm-target tools zig
	tests/cross/windows.sh
	tests/cross/linux.sh aarch64
	tests/cross/linux.sh x86_64 commands safeline

# Links against an old glibc, whichever this machine has.
zig: tools
	pip install -qr tests/cross/requirements.txt

dist: build tools
	rm -rf dist
	cargo run --locked -p sallyport-edge-compose -- --release dist/sallyport-edge.wasm
	node shells/edge/worker/build.mjs
	node shells/npm/dist.mjs

bench: build
	python3 tests/bench/bench.py

# The trials, and then the tests of fairness on the same optimised build.
soak: build programs
	python3 tests/bench/soak.py
	SALLYPORT_TEST_BINARY=$(CURDIR)/target/release/sallyport cargo test --workspace --locked \
		--test http --test connection --test guards -- fairness:: pipes:: outages:: audit::

# Breaks the guards' code one place at a time, and fails if no test notices. `.cargo/mutants.toml` says where.
mutants: $(TOOLS)/mutants/bin/cargo-mutants
	PROPTEST_CASES=30 INSTA_WORKSPACE_ROOT=$(CURDIR) $< mutants --workspace --jobs 2 --output target $(MUTANTS_FLAGS)

$(TOOLS)/mutants/bin/cargo-mutants:
	cargo install --locked --debug --root $(TOOLS)/mutants cargo-mutants

fuzz:
	tests/fuzz/run.sh
