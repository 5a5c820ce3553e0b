# `demo` and `test` need only rustup. The other targets also need Python 3.11 and micromamba; see docs/contributing.md.

BINARY := target/release/sallyport
TOOLS := $(CURDIR)/target/tools
export PATH := $(TOOLS)/python/bin:$(TOOLS)/conda/bin:$(PATH)

.PHONY: demo test build wasm-target tools lint interop edge dist bench soak
.NOTPARALLEL:

demo: build
	$(BINARY) demo

test: wasm-target
	cargo test --workspace --locked

build: wasm-target
	cargo build --release --locked

# The build scripts would add it too, but two of them could race.
wasm-target:
	@rustup target list --installed | grep -qx wasm32-wasip2 || rustup target add wasm32-wasip2

tools: $(TOOLS)/conda/bin/node $(TOOLS)/python/installed

$(TOOLS)/conda/bin/node:
	micromamba create -qy -p $(TOOLS)/conda -c conda-forge nodejs=24 kubernetes-helm actionlint shellcheck docker-compose cargo-deny

$(TOOLS)/python/installed: tests/requirements.txt
	python3 -m venv $(TOOLS)/python
	$(TOOLS)/python/bin/pip install -qr $<
	touch $@

lint: wasm-target tools
	cargo fmt --all --check
	rustfmt --check --edition 2024 tests/fuzz/targets/*.rs
	cargo clippy --workspace --all-targets --locked -- -D warnings
	cargo-deny --workspace --locked check bans licenses sources
	ruff check tests
	ruff format --check tests
	npm ci --silent --prefix shells
	npm run --silent --prefix shells lint
	shellcheck .ci/run $$(git ls-files '*.sh')
	actionlint

# Clients and suites that others wrote, against the release binary.
interop: build tools
	npm install --silent --prefix tests/interop
	pytest -q -rs tests/interop

# One set of tests against the native binary, `jco serve` and workerd.
edge: tools dist
	cargo build --locked --workspace --bins
	target/debug/sallyport-edge-compose target/edge/taken-over.wasm --tools misbehaving
	pytest -q -rs tests/edge

dist: build
	rm -rf dist
	cargo run --locked -p sallyport-edge-compose -- dist/sallyport-edge.wasm
	npm install --silent --prefix shells/edge
	node shells/edge/worker/build.mjs
	node shells/npm/dist.mjs

bench: build
	python3 tests/bench/bench.py

soak: build
	python3 tests/bench/soak.py
