# A version tag pushes a signed image and drafts a release. docs/contributing.md has the set-up and the later steps.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  RUSTUP_TOOLCHAIN: 1.95.0
  IMAGE: ${{ vars.IMAGE }}

jobs:
  preflight:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Check the tag and the image's name
        run: |
          if ! grep -qxF "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml; then
            echo "::error::The tag $GITHUB_REF_NAME is not the version in Cargo.toml."
            exit 1
          fi
          if [[ $IMAGE != */* ]]; then
            echo "::error::Set the repository variable IMAGE to REGISTRY/OWNER/NAME."
            exit 1
          fi

  binary:
    needs: preflight
    strategy:
      matrix:
        include:
          - { platform: linux-x64, runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { platform: linux-arm64, runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { platform: darwin-arm64, runner: macos-15 }
          - { platform: win32-x64, runner: windows-2025, suffix: .exe }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target wasm32-wasip2 --no-self-update
      - if: ${{ !matrix.target }}
        run: cargo build --release --locked
      - if: matrix.target
        name: Build against glibc 2.17
        run: |
          python3 -m venv "$RUNNER_TEMP/zig"
          source "$RUNNER_TEMP/zig/bin/activate"
          pip install -r tests/cross/requirements.txt
          cargo zigbuild --release --locked --target ${{ matrix.target }}.2.17
          cp target/${{ matrix.target }}/release/sallyport target/release/
      - run: target/release/sallyport demo </dev/null
      - uses: actions/upload-artifact@v6
        with:
          name: binary-${{ matrix.platform }}
          path: target/release/sallyport${{ matrix.suffix }}
          if-no-files-found: error

  package:
    needs: binary
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: 24
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target wasm32-wasip2 --no-self-update
      - name: Build the edge files
        run: make dist
      - uses: actions/download-artifact@v7
        with:
          pattern: binary-*
          path: ${{ runner.temp }}/binaries
      - name: Pack every platform
        run: |
          for binary in "$RUNNER_TEMP"/binaries/binary-*/*; do
            folder=$(dirname "$binary")
            # Artifacts lose their modes.
            chmod +x "$binary"
            node shells/npm/dist.mjs --binary "$binary" --platform "${folder##*/binary-}" \
              --repository "$GITHUB_REPOSITORY" --image "$IMAGE"
          done
      - run: shells/npm/check.sh
      - uses: actions/upload-artifact@v6
        with:
          name: dist
          path: |
            dist
            !dist/worker
          if-no-files-found: error

  image:
    needs: package
    strategy:
      matrix:
        include:
          - { cpu: amd64, runner: ubuntu-24.04 }
          - { cpu: arm64, runner: ubuntu-24.04-arm }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    permissions:
      contents: read
      packages: write
    env:
      TAG: ${{ vars.IMAGE }}:${{ github.ref_name }}-${{ matrix.cpu }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Build
        run: |
          docker build --file shells/deploy/Dockerfile --tag "$TAG" \
            --build-arg "MCP_SERVER_NAME=io.github.$GITHUB_REPOSITORY_OWNER/sallyport" \
            --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" \
            --label "org.opencontainers.image.revision=$GITHUB_SHA" .
      - run: docker run --rm --network none "$TAG" demo
      - name: Push
        env:
          REGISTRY_USER: ${{ vars.REGISTRY_USER || github.actor }}
          REGISTRY_TOKEN: ${{ secrets.REGISTRY_TOKEN || github.token }}
        run: |
          docker login "${IMAGE%%/*}" --username "$REGISTRY_USER" --password-stdin <<<"$REGISTRY_TOKEN"
          docker push "$TAG"

  # The only job that can sign, so it runs no code from the repository or its dependencies.
  sign:
    needs: image
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      id-token: write
      packages: write
    steps:
      - uses: sigstore/cosign-installer@v4.0.0
      - uses: actions/download-artifact@v7
        with:
          name: dist
          path: dist
      - name: Join and sign the images
        env:
          REGISTRY_USER: ${{ vars.REGISTRY_USER || github.actor }}
          REGISTRY_TOKEN: ${{ secrets.REGISTRY_TOKEN || github.token }}
        run: |
          docker login "${IMAGE%%/*}" --username "$REGISTRY_USER" --password-stdin <<<"$REGISTRY_TOKEN"
          joined=$IMAGE:${GITHUB_REF_NAME#v}
          docker buildx imagetools create --tag "$joined" "$IMAGE:$GITHUB_REF_NAME"-{amd64,arm64}
          digest=$(docker buildx imagetools inspect "$joined" --format '{{json .Manifest}}' | jq -r .digest)
          cosign sign --yes --recursive "$IMAGE@$digest"
      - name: Sign the checksums
        working-directory: dist
        run: |
          sha256sum --check SHA256SUMS
          cosign sign-blob --yes --bundle SHA256SUMS.sigstore.json SHA256SUMS
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" dist/* --repo "$GITHUB_REPOSITORY" --draft --verify-tag --generate-notes
