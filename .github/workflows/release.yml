name: Release

on:
  push:
    tags: ["v[0-9]+.*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      matrix:
        # .github/install has these targets too.
        include:
          - {target: x86_64-unknown-linux-musl, runner: ubuntu-24.04}
          - {target: aarch64-unknown-linux-musl, runner: ubuntu-24.04-arm}
          - {target: x86_64-apple-darwin, runner: macos-15-intel}
          - {target: aarch64-apple-darwin, runner: macos-15}
          - {target: x86_64-pc-windows-msvc, runner: windows-2025, suffix: .exe}
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
      BINARY: ${{ github.workspace }}/target/${{ matrix.target }}/release/knplan${{ matrix.suffix }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - name: Install the C compiler that the allocator needs
        if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install --yes musl-tools
      - name: Build the binary and its wheel
        # A static binary runs under either C library, so its wheel has the tags of both. Other systems ignore them.
        run: |
          rustup target add "$TARGET"
          python -m pip install maturin==1.12.6
          maturin build --release --strip --target "$TARGET" --compatibility manylinux_2_17 musllinux_1_1 --out dist
      - name: Check that the binary is static
        if: runner.os == 'Linux'
        run: file "$BINARY" | grep -E 'static(ally|-pie) linked'
      - name: Check that the wheel installs, and has the tag's version
        run: |
          python -m pip install --no-index --find-links dist knplan
          test "$(knplan --version)" = "knplan ${GITHUB_REF_NAME#v}"
          knplan check fixtures/shop
      - name: Test the binary that is shipped
        # These tests expect the paths and messages of Unix.
        if: runner.os != 'Windows'
        run: |
          KNPLAN_TEST_BINARY="$BINARY" cargo test --locked --test integration -- live:: recorded:: check::
      - name: Pack
        working-directory: dist
        run: ../.github/pack "$BINARY" "knplan-$TARGET"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist/*

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          sha256sum knplan-* > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes knplan-* SHA256SUMS

  # The last two jobs need accounts, so each waits for a variable of the repository. See CONTRIBUTING.md.
  pypi:
    needs: publish
    if: vars.PUBLISH_TO_PYPI == 'true'
    runs-on: ubuntu-24.04
    environment: pypi
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
          path: dist
      - run: rm dist/*.tar.gz
      - uses: pypa/gh-action-pypi-publish@release/v1

  # The mirror installs `knplan` from PyPI, so it must not exist before that name is this project's.
  hooks:
    needs: pypi
    if: vars.HOOKS_MIRROR != ''
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/checkout@v5
        with:
          repository: ${{ vars.HOOKS_MIRROR }}
          ssh-key: ${{ secrets.HOOKS_MIRROR_KEY }}
          path: mirror
      - name: Point the hooks' mirror at this release
        working-directory: mirror
        run: |
          ../.github/mirror . "${GITHUB_REF_NAME#v}"
          git add --all
          git -c user.name="$GITHUB_ACTOR" -c user.email="$GITHUB_ACTOR@users.noreply.github.com" \
            commit --message "Install knplan $GITHUB_REF_NAME"
          git tag "$GITHUB_REF_NAME"
          git push --atomic origin HEAD "$GITHUB_REF_NAME"
