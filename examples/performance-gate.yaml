# For .github/workflows/: fails a pull request that adds over 1% to a benchmark's instructions.
# Set BUILD and BENCHMARK, and the repository variable BARETRACE_GIT to where baretrace is cloned from.
name: Performance gate
on: pull_request
permissions:
  contents: read
jobs:
  instructions:
    runs-on: ubuntu-latest
    container: debian:12
    env:
      BUILD: make
      BENCHMARK: ./app
      RECORD: baretrace record --exact --machine intel --deterministic --clear-env --timeout 600
    steps:
      - name: Install baretrace
        run: |
          apt-get update
          apt-get install -y git make ca-certificates
          git config --global --add safe.directory "$PWD"
          git clone --depth 1 "${{ vars.BARETRACE_GIT }}" /tmp/baretrace
          make -C /tmp/baretrace deb
          apt-get install -y /tmp/baretrace/build/baretrace_*.deb
      # HEAD is then the pull request merged into its base, and its first parent is that base.
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2
      # Both are built here and now, so they share a compiler, libraries and a path.
      - name: Record the base
        run: |
          git checkout -q HEAD^
          $BUILD
          $RECORD -o "$RUNNER_TEMP/base.data" -- $BENCHMARK
      - name: Record the change
        run: |
          git checkout -q "$GITHUB_SHA"
          git clean -xdfq
          $BUILD
          $RECORD -o "$RUNNER_TEMP/change.data" -- $BENCHMARK
      - name: Compare
        run: |
          cd "$RUNNER_TEMP"
          baretrace diff --fail-above 1 --markdown base.data change.data >> "$GITHUB_STEP_SUMMARY"
