# Copy this to .github/workflows/npu.yml, and set the variable OUTCROP_URL to a git URL of Outcrop.
name: NPU tests
on: [push, pull_request]

jobs:
  test:
    runs-on: ubuntu-latest
    container: buildpack-deps:bookworm-scm  # Debian 12, with git.
    env:
      RKNN_SOC: rk3588  # Refuse what this board would refuse.
      RKNN_CHECK: fatal  # Fail on what only a PC forgives.
    steps:
      - uses: actions/checkout@v4

      - name: Install Outcrop
        run: git clone --depth 1 "${{ vars.OUTCROP_URL }}" /tmp/outcrop && /tmp/outcrop/setup install

      - name: Build the application and run its tests
        run: |
          cmake -S . -B build
          cmake --build build
          ctest --test-dir build --output-on-failure
