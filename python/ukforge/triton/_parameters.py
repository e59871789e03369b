"""Lays out a Triton kernel's arguments as its code object takes them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ukforge.triton._tensor import unwrap

_FLOATS = {
    "fp16": "float16",
    "bf16": "bfloat16",
    "fp32": "float32",
    "f32": "float32",
    "fp64": "float64",
}


def flatten(signature: Mapping[str, object], args: Sequence[object]) -> list[tuple[str, object]]:
    """Each argument that is passed at run time, with its name."""
    pairs = zip(signature.items(), args, strict=True)
    return [part for (name, type_), value in pairs for part in _parts(name, type_, value)]


def _parts(name: str, type_: Any, value: Any) -> Iterator[tuple[str, object]]:  # noqa: ANN401
    if isinstance(type_, tuple):
        for place, (own_type, own) in enumerate(zip(type_, value, strict=True)):
            yield from _parts(f"{name}[{place}]", own_type, own)
    elif type_.startswith("*"):
        yield name, unwrap(value)
    elif type_.startswith("tensordesc"):
        flags = [value.padding == "nan"]
        flags += [value.round_f32_to_tf32] if hasattr(value, "round_f32_to_tf32") else []
        # The shape and the strides come once for the descriptor, and once for the kernel to read.
        wide, strides = map(np.int64, value.shape), list(map(np.int64, value.strides))
        parts = [unwrap(value.base), *wide, *strides, *flags, *map(np.int32, value.shape), *strides]
        yield from ((name, part) for part in parts)
    elif type_ in _FLOATS:
        yield name, np.dtype(_FLOATS[type_]).type(value)
    elif type_ != "constexpr":
        size = max(int(type_[1:]) // 8, 1)
        yield name, (int(value) % 256**size).to_bytes(size, "little")
