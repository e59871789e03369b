from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias, final

from typing_extensions import Self

__all__ = [
    "VERSION",
    "Compiler",
    "Program",
    "Simulator",
    "Toc",
    "build",
    "describe_target",
    "inspect",
    "main",
    "plan",
    "test",
]

_Path: TypeAlias = str | PathLike[str]
_Request: TypeAlias = Mapping[str, object]

VERSION: str

@final
class Toc:
    @staticmethod
    def built_in() -> Toc: ...
    @staticmethod
    def open(folder: _Path) -> Toc: ...
    def archs(self) -> Sequence[str]: ...
    def list(self, arch: str | None) -> Sequence[tuple[str, bytes]]: ...
    def lookup(
        self, arch: str, name: str, wave_size: int | None, llvm: int | None
    ) -> tuple[str, bytes]: ...
    def attach(self, mlir: str, arch: str, only: Sequence[str]) -> tuple[bytes, Sequence[str]]: ...

@final
class Compiler:
    def __new__(cls, tocs: Sequence[Toc]) -> Self: ...
    def link(self, request: _Request) -> dict[str, Any]: ...
    def profile(self, request: _Request, goal: str) -> str: ...
    def evaluate(self, arch: str, wave_size: int, query: str, arguments: Sequence[int]) -> int: ...

@final
class Simulator:
    def __new__(cls) -> Self: ...
    def load(self, code: bytes, arch: str | None) -> Program: ...

@final
class Program:
    def run(self, request: _Request, checks: bool) -> dict[str, Any]: ...
    def estimate(self, request: _Request, name: str | None, arch: str | None) -> dict[str, Any]: ...
    def has_timing_model(self) -> bool: ...

def build(
    manifest: _Path, out: _Path | None, only: Sequence[str], has_lines: bool
) -> tuple[Path, list[str]]: ...
def describe_target(arch: str) -> dict[str, Any]: ...
def inspect(name: _Path, code: bytes) -> str: ...
def main(words: Sequence[str], program: _Path) -> int: ...
def plan(manifest: _Path) -> tuple[list[str], list[Path]]: ...
def test(
    manifest: _Path,
    only: Sequence[str],
    names: Sequence[str],
    declaration: _Path | None,
    seed: int,
) -> tuple[str, list[str]]: ...
