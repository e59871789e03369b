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
_OPTIONS = {"arch", "checks", "skip_checks", "keep_going", "instruction_limit", "product"}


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
        _launch(kernel, arch, grid, args, meta, may_write=True)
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
    with activate(Device(arch, Checks(skipped=skip_checks), launches.append, product)):
        _launch(kernel, product or arch, grid, args, meta, may_write=False)
    return launches[-1].estimate(product, arch)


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
    kernel: KernelInterface,
    arch: str,
    grid: Grid,
    args: Sequence[object],
    meta: dict[str, object],
    may_write: bool,
) -> None:
    __tracebackhide__ = True
    own, tuners = _copy(kernel, arch, may_write)
    if taken := _OPTIONS.intersection(own.arg_names[len(args) :]):
        raise LaunchError(f"`{min(taken)}` is ukforge's keyword too; give the kernel's by position")
    own[grid](*map(wrap, args), **{name: wrap(value) for name, value in meta.items()})
    for original, tuner in tuners:
        original.best_config = tuner.best_config


def _copy(
    kernel: KernelInterface, arch: str, may_write: bool
) -> tuple[KernelInterface, list[tuple[Autotuner, Autotuner]]]:
    """An autotuner holds a launch's arguments, and one choice for all GPUs. So each gets a copy."""
    if isinstance(kernel, JITFunction):
        return kernel, []
    if not isinstance(kernel, Autotuner | Heuristics):
        raise LaunchError(
            f"a {type(kernel).__name__} is no compiled kernel; it takes `@triton.jit` or"
            " `@gluon.jit`, and TRITON_INTERPRET must not be set"
        )
    own = copy.copy(kernel)
    own.fn, tuners = _copy(kernel.fn, arch, may_write)
    if isinstance(own, Autotuner):
        own.cache, own.cache_results, own._do_bench = _choices(kernel, arch), False, None
        vars(own).pop("do_bench", None)
        # A trial writes nothing, so only the zeroing before the real launch is left to do.
        zero = kernel.pre_hook if may_write else lambda *_, **__: None
        own.pre_hook = lambda args, reset_only=False: reset_only and zero(args, reset_only=True)
        own.post_hook = lambda *_, **__: None
        tuners.append((kernel, own))
    return own, tuners


@lru_cache(maxsize=256)
def _choices(_tuner: Autotuner, _arch: str) -> dict[object, object]:
    return {}
