"""Calls a ukernel on arrays, through a kernel that is written for its signature."""

import json
from collections.abc import Sequence

import numpy as np

from ukforge import _signature, _tools
from ukforge._arrays import Arguments, Array, as_array
from ukforge._compile import Source, compile
from ukforge._errors import LaunchError
from ukforge._run import Checks, Launch
from ukforge._signature import Type
from ukforge._toc import Ukernel


def call(ukernel: Ukernel, args: Sequence[object], threads: int, groups: int) -> Array | None:
    __tracebackhide__ = True
    result, parameters = _signature.parse(ukernel)
    title = f"`{ukernel.name}`, which is `{ukernel.signature}`"
    if len(args) != len(parameters):
        raise LaunchError(f"{title}, takes {len(parameters)} arguments, and was given {len(args)}")
    if result and result.is_pointer:
        raise LaunchError(f"{title}, returns a pointer, which means nothing outside the simulator")
    values = []
    for number, (type_, value) in enumerate(zip(parameters, args, strict=True), 1):
        try:
            values.append(_convert(type_, value, threads * groups))
        except ValueError as error:
            raise LaunchError(f"cannot pass argument {number} of {title}: {error}") from None
    per_thread = [
        not own.is_pointer and isinstance(value, np.ndarray)
        for own, value in zip(parameters, values, strict=True)
    ]
    results = None
    if result:
        results = np.zeros((threads * groups, *_padded(result)), result.numpy)
        values.append(results)
    code = compile(
        Source(_kernel(ukernel.name, result, parameters, per_thread, threads), name="call.c"),
        arch=ukernel.target,
        wave_size=ukernel.wave_size,
        tocs=[] if ukernel.toc._folder is None else [ukernel.toc],
        flags=["-gline-tables-only"],
    )
    Launch(
        program=_tools.program(code, None),
        kernel=None,
        groups=groups,
        threads=threads,
        dynamic_lds=0,
        arguments=Arguments(values, (), is_strided=False),
        checks=Checks(),
    ).run()
    return (
        results[:, : result.length] if results is not None and result and result.length else results
    )


def _convert(type_: Type, value: object, threads: int) -> object:
    array = as_array(value)
    if type_.is_pointer:
        if array is None and value is not None:
            raise ValueError("a pointer takes an array, or None")
        return array
    given, dtype = np.asarray(value if array is None else array), np.dtype(type_.numpy)
    is_number = np.can_cast(given.dtype, np.float64, "same_kind")
    if not is_number or (dtype.kind in "ib" and given.dtype.kind not in "iub"):
        raise ValueError(f"it is of type {given.dtype}, and not {dtype}")
    if dtype.kind in "ib" and given.size:
        # LLVM's integers have no sign, so either reading will do.
        bits = 8 * dtype.itemsize
        least, end = (0, 2) if dtype.kind == "b" else (-(2 ** (bits - 1)), 2**bits)
        if not least <= int(given.min()) <= int(given.max()) < end:
            raise ValueError(f"it does not fit in {type_.llvm}")
    one = () if type_.length is None else (type_.length,)
    if given.shape not in (one, (threads, *one)):
        raise ValueError(f"its shape is {given.shape}, and not {one} or {(threads, *one)}")
    if not given.shape:
        return given.astype(dtype)[()]
    each = np.zeros((threads, *_padded(type_)), dtype)
    (each if type_.length is None else each[:, : type_.length])[...] = given.astype(dtype)
    return each


def _padded(type_: Type) -> tuple[int, ...]:
    """In memory, a vector's length is a power of two."""
    return () if type_.length is None else (1 << (type_.length - 1).bit_length(),)


def _kernel(
    name: str, result: Type | None, parameters: list[Type], per_thread: list[bool], threads: int
) -> str:
    # An address space cannot qualify the macro of a vector, so each type gets a name.
    names = [f"typedef {type_.c} type_{number};" for number, type_ in enumerate(parameters, 1)]
    own, passed = [], []
    for number, (type_, is_own) in enumerate(zip(parameters, per_thread, strict=True), 1):
        declared = f"UK_GLOBAL type_{number} *" if is_own else f"type_{number}"
        own.append(f"{'UK_GLOBAL void *' if type_.is_pointer else declared} argument_{number}")
        passed.append(
            f"(type_{number})" * type_.is_pointer + f"argument_{number}" + "[thread]" * is_own
        )
    if result:
        own.append("UK_GLOBAL result *results")
    types = ", ".join(f"type_{number + 1}" for number in range(len(parameters)))
    # The label takes any symbol, and keeps it apart from the names here.
    return f"""#include <ukforge/device.h>
{" ".join(names)}
typedef {result.c if result else "void"} result;
result uk_callee({types}) __asm__({json.dumps(name, ensure_ascii=False)});
__attribute__((amdgpu_flat_work_group_size(1, {max(threads, 1):d})))
UK_KERNEL void uk_call({", ".join(own)}) {{
  uk_u32 thread = uk_workgroup_id_x() * {threads:d} + uk_thread_id_x();
  {"results[thread] = " if result else ""}uk_callee({", ".join(passed)});
}}
"""
