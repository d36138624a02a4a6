name: Test and publish

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - uses: mamba-org/setup-micromamba@v3
        with:
          init-shell: none
      - run: .ci/run
      - run: make book
      - run: make published
        env:
          HLU_REPOSITORY: ${{ github.server_url }}/${{ github.repository }}
      - uses: actions/upload-artifact@v7
        with:
          name: notebooks
          path: outputs/published/html/_sources/*.ipynb
      - uses: actions/upload-pages-artifact@v5
        with:
          path: outputs/published/html

  # The README's commands for a machine without make.
  other-systems:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: macos-latest, bin: .venv/bin }
          - { os: windows-latest, bin: .venv/Scripts }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - run: python -m tools.install dev
      - run: ${{ matrix.bin }}/pytest -n auto
        env:
          PYTHONUTF8: "1"  # for the tests' own files; the demonstration runs without it
          PYTORCH_MPS_HIGH_WATERMARK_RATIO: "0.0"  # a virtual Mac's GPU refuses memory otherwise
      - run: ${{ matrix.bin }}/hlu run demo --set device=cpu

  publish:
    needs: test
    if: github.ref == 'refs/heads/main'
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.page_url }}
    concurrency: pages
    steps:
      - id: pages
        uses: actions/deploy-pages@v5

  # Colab opens notebooks only from a branch, and these copies know where to install the project from.
  colab:
    needs: test
    if: github.ref == 'refs/heads/main'
    runs-on: ubuntu-latest
    permissions:
      contents: write
    concurrency: colab
    steps:
      - uses: actions/checkout@v7
      - run: git switch --orphan colab
      - uses: actions/download-artifact@v8
        with:
          name: notebooks
      - run: |
          git add ./*.ipynb
          git -c user.name="$GITHUB_ACTOR" -c user.email="$GITHUB_ACTOR@users.noreply.github.com" \
            commit --message "Chapters for Colab, from $GITHUB_SHA"
          git push --force origin colab
