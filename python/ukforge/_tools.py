"""The compilers and the simulator that calls share, so that LLVM starts once."""

import os
from functools import lru_cache

from ukforge import _native

# A call sees a change of these, as a new process would.
_VARIABLES = (
    "UKFORGE_CLANG",
    "UKFORGE_RESIDENT",
    "UKFORGE_CACHE",
    "UKFORGE_CACHE_MAX_SIZE",
    "UKFORGE_CACHE_READ_ONLY",
)


def compiler(tocs: tuple[_native.Toc, ...]) -> _native.Compiler:
    return _compiler(tocs, tuple(map(os.environ.get, _VARIABLES)))


@lru_cache(maxsize=4)
def _compiler(tocs: tuple[_native.Toc, ...], _environment: object) -> _native.Compiler:
    return _native.Compiler(tocs)


@lru_cache(maxsize=64)
def program(code: bytes, arch: str | None) -> _native.Program:
    return _simulator(os.environ.get("UKFORGE_CLANG")).load(code, arch)


@lru_cache(maxsize=1)
def _simulator(_environment: object) -> _native.Simulator:
    return _native.Simulator()
