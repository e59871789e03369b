# The oldest LLVM that ukforge supports, for the tests. An environment can hold only one clang.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clang=19.1.7
  - clangxx=19.1.7
  - clangdev=19.1.7
  - llvmdev=19.1.7
  - lld=19.1.7
  - rocm-device-libs=6.4.3
