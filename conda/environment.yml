# What builds and tests ukforge on any x86-64 Linux. scripts/setup creates it in target/conda.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - rust=1.95
  - gcc
  - gxx
  # The development files make clang and lld resident.
  - clang=22.1.0
  - clangxx=22.1.0
  - clangdev=22.1.0
  - llvmdev=22.1.0
  - lld=22.1.0
  - rocm-device-libs=6.4.3
  # For the tests.
  - cmake
  - make
  - ninja
  - pkg-config
  - sqlite
  - valgrind
