"""Launches on the simulator."""

import json
import operator
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, SupportsIndex, TypeAlias

from ukforge import _errors, _native, _tools
from ukforge._arrays import Arguments
from ukforge._compile import File, read
from ukforge._timing import Timing, timing

__all__ = ["Run", "Timing", "estimate", "run"]

Sides: TypeAlias = SupportsIndex | Sequence[SupportsIndex]


@dataclass(frozen=True, kw_only=True)
class Run:
    """What a launch executed."""

    kernel: str
    instructions: int
    """Counted once for a wave."""
    classes: dict[str, int]
    """The same, by kind."""
    bank_conflicts: int | None
    """The extra passes through LDS. They are only counted with checks on."""
    printed: str
    """What the kernel gave `printf`. It has also gone to `sys.stdout`."""


@dataclass(frozen=True, kw_only=True)
class Checks:
    """What the simulator looks for, and what it does about it."""

    is_on: bool = True
    skipped: Sequence[str] = ()
    keep_going: bool = False
    instruction_limit: int | None = None


@dataclass(frozen=True, kw_only=True)
class Launch:
    """A kernel with its grid and its arguments, which can be run or estimated."""

    program: _native.Program
    kernel: str | None
    groups: Sides
    threads: Sides | None
    dynamic_lds: int
    arguments: Arguments
    checks: Checks
    sources: Mapping[str, str] = field(default_factory=dict)
    """The texts that it was compiled from, where they are in no file."""

    def has_work(self) -> bool:
        return all(sides("groups", self.groups))

    def run(self) -> Run:
        __tracebackhide__ = True
        ran = self.program.run(self._request(), self.checks.is_on)
        sys.stdout.write(ran["printed"])
        report = self._report(ran)
        self.arguments.write_back(ran["contents"])
        keys = ("kernel", "instructions", "classes", "bank_conflicts")
        return Run(**{key: report[key] for key in keys}, printed=ran["printed"])

    def estimate(self, product: str | None, arch: str | None) -> Timing:
        __tracebackhide__ = True
        ran = self.program.estimate(self._request(), product, arch)
        return timing(self._report(ran)["timing"], ran["page"], ran["trace"])

    def _report(self, ran: dict[str, Any]) -> dict[str, Any]:
        __tracebackhide__ = True
        report: dict[str, Any] = json.loads(ran["report"])
        if report["fault"]:
            raise _errors.fault(report["kernel"], report["fault"], ran["text"], self.sources)
        return report

    def _request(self) -> dict[str, object]:
        if isinstance(self.checks.skipped, str):
            raise TypeError("skip_checks is a list of strings, and not one string")
        return {
            "kernel": self.kernel,
            "sources": self.sources,
            "groups": sides("groups", self.groups),
            "threads": None if self.threads is None else sides("threads", self.threads),
            "dynamic_lds": self.dynamic_lds,
            "memories": self.arguments.memories(),
            "operands": self.arguments.operands,
            "skip_checks": self.checks.skipped,
            "keep_going": self.checks.keep_going,
            "instruction_limit": self.checks.instruction_limit,
        }


def run(
    code: bytes | File,
    kernel: str | None = None,
    *,
    groups: Sides = 1,
    threads: Sides | None = None,
    args: Sequence[object] = (),
    dynamic_lds: int = 0,
    arch: str | None = None,
    strided: bool = False,
    checks: bool = True,
    skip_checks: Sequence[str] = (),
    keep_going: bool = False,
    instruction_limit: int | None = None,
) -> Run:
    """Runs a kernel of a code object on the simulator. Arrays change in place.

    An argument is a NumPy array or a CPU tensor; a NumPy scalar or `bytes`, passed by value; or
    None, a null pointer. An array must be contiguous in C's order, unless `strided` says that the
    kernel knows its strides. `threads` is what the code object fixes by default, or one wave, and
    `arch` chooses from an offload bundle. The rest is as for `ukforge run`.

    It raises `Fault` if the kernel does wrong, and `LaunchError` if it cannot be started.
    """
    __tracebackhide__ = True
    return Launch(
        program=_tools.program(read(code), arch),
        kernel=kernel,
        groups=groups,
        threads=threads,
        dynamic_lds=dynamic_lds,
        arguments=Arguments(_listed(args), (), strided),
        checks=Checks(
            is_on=checks,
            skipped=skip_checks,
            keep_going=keep_going,
            instruction_limit=instruction_limit,
        ),
        sources=getattr(code, "_sources", {}),
    ).run()


def estimate(
    code: bytes | File,
    kernel: str | None = None,
    *,
    groups: Sides = 1,
    threads: Sides | None = None,
    args: Sequence[object] = (),
    dynamic_lds: int = 0,
    arch: str | None = None,
    strided: bool = False,
    skip_checks: Sequence[str] = (),
    product: str | None = None,
) -> Timing:
    """Estimates the time of what `run` would launch, from a sample of it. No array changes.

    `product` is a GPU, such as `MI300X`; by default the one that `arch` names, or the best known.
    """
    __tracebackhide__ = True
    return Launch(
        program=_tools.program(read(code), arch),
        kernel=kernel,
        groups=groups,
        threads=threads,
        dynamic_lds=dynamic_lds,
        arguments=Arguments(_listed(args), (), strided),
        checks=Checks(skipped=skip_checks),
        sources=getattr(code, "_sources", {}),
    ).estimate(product, arch)


def sides(what: str, given: Sides) -> list[int]:
    numbers = [operator.index(it) for it in (given if isinstance(given, Sequence) else [given])]
    if not 1 <= len(numbers) <= 3 or not all(0 <= number < 2**32 for number in numbers):
        raise ValueError(f"{what} is {given}, and must be one to three numbers below 2^32")
    return numbers + [1] * (3 - len(numbers))


def _listed(args: Sequence[object]) -> Sequence[object]:
    # An array would be taken for a list of its elements.
    if not isinstance(args, list | tuple):
        raise TypeError(f"args is a list of the kernel's arguments, not {type(args).__name__}")
    return args
