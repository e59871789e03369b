"""Runs Triton's and Gluon's kernels on the simulator, and lets them call ukernels.

>>> ukforge.triton.run(softmax, (rows,), y, x, columns, BLOCK=1024, arch="gfx942")

It needs Triton 3.5 or later, but no GPU, ROCm or PyTorch.
"""

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, TypeAlias

from triton.runtime.autotuner import Autotuner, Heuristics
from triton.runtime.jit import JITFunction, KernelInterface

from ukforge._errors import LaunchError
from ukforge._run import Checks, Launch, Run
from ukforge._timing import Timing
from ukforge.triton._driver import Device, activate
from ukforge.triton._tensor import Tensor, wrap
from ukforge.triton._ukernel import ukernel

__all__ = ["Tensor", "estimate", "run", "simulate", "ukernel"]

Grid: TypeAlias = Sequence[int] | Callable[[Mapping[str, Any]], Sequence[int]]


def run(
    kernel: KernelInterface,
    grid: Grid,
    /,
    *args: object,
    arch: str,
    checks: bool = True,
    skip_checks: Sequence[str] = (),
    keep_going: bool = False,
    instruction_limit: int | None = None,
    **meta: object,
) -> Run:
    """Does on the simulator what `kernel[grid](*args, **meta)` does on a GPU of `arch`.

    A pointer takes a NumPy array or a CPU tensor, with any strides, which changes in place. An
    autotuner chooses by the timing model. The other arguments, and the errors, are those of
    `ukforge.run`; a `Fault` names its line of Python.
    """
    __tracebackhide__ = True
    with simulate(
        arch,
        checks=checks,
        skip_checks=skip_checks,
        keep_going=keep_going,
        instruction_limit=instruction_limit,
    ) as runs:
        _launch(kernel, arch, grid, args, meta)
    return runs[-1]


def estimate(
    kernel: KernelInterface,
    grid: Grid,
    /,
    *args: object,
    arch: str,
    skip_checks: Sequence[str] = (),
    product: str | None = None,
    **meta: object,
) -> Timing:
    """Estimates the time of what `run` would launch, as `ukforge.estimate` does."""
    __tracebackhide__ = True
    launches: list[Launch] = []
    with activate(Device(arch, Checks(skipped=skip_checks), launches.append)):
        _launch(kernel, arch, grid, args, meta)
    return launches[-1].estimate(product)


@contextmanager
def simulate(
    arch: str,
    *,
    checks: bool = True,
    skip_checks: Sequence[str] = (),
    keep_going: bool = False,
    instruction_limit: int | None = None,
) -> Iterator[list[Run]]:
    """Within it, this thread's Triton takes the simulator for a GPU of `arch`.

    So host code that launches kernels on CPU tensors runs as it is. The list gets each launch.
    """
    runs: list[Run] = []
    how = Checks(
        is_on=checks,
        skipped=skip_checks,
        keep_going=keep_going,
        instruction_limit=instruction_limit,
    )

    def execute(launch: Launch) -> None:
        __tracebackhide__ = True
        runs.append(launch.run())

    with activate(Device(arch, how, execute)):
        yield runs


def _launch(
    kernel: KernelInterface, arch: str, grid: Grid, args: Sequence[object], meta: dict[str, object]
) -> None:
    __tracebackhide__ = True
    own = _for_arch(kernel, arch)
    own[grid](*map(wrap, args), **{name: wrap(value) for name, value in meta.items()})


def _for_arch(kernel: KernelInterface, arch: str) -> KernelInterface:
    if isinstance(kernel, Autotuner | Heuristics):
        return _copy_for_arch(kernel, arch)
    if not isinstance(kernel, JITFunction):
        raise LaunchError(
            f"a {type(kernel).__name__} is no compiled kernel; it takes `@triton.jit` or"
            " `@gluon.jit`, and TRITON_INTERPRET must not be set"
        )
    return kernel


@lru_cache(maxsize=256)
def _copy_for_arch(kernel: KernelInterface, arch: str) -> KernelInterface:
    """An autotuner remembers one choice for all GPUs, so each arch gets a copy of it."""
    own = copy.copy(kernel)
    own.fn = _for_arch(kernel.fn, arch)
    if isinstance(own, Autotuner):
        own.cache, own.cache_results, own._do_bench = {}, False, None
        vars(own).pop("do_bench", None)
    return own
