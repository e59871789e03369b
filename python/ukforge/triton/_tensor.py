"""Shows an array to Triton as a tensor."""

from dataclasses import dataclass

import numpy as np

from ukforge._arrays import Array, address, as_array
from ukforge._errors import LaunchError

# Triton takes these as plain bytes.
_AS_BYTES = ("float4_e2m1fn", "float8_e8m0fnu")


@dataclass(frozen=True)
class _Dtype:
    """Triton tells types apart by their hashes, and NumPy gives its narrow floats the same one."""

    name: str
    itemsize: int

    def __str__(self) -> str:
        return self.name


class Tensor:
    """An array with the methods of a PyTorch tensor that Triton's launcher calls.

    `run` makes these itself. Make one for `simulate`, or for a tensor descriptor.
    """

    def __init__(self, array: object) -> None:
        found = as_array(array)
        if found is None:
            raise TypeError(f"a {type(array).__name__} is no array or tensor")
        self.array: Array = found
        self.shape: tuple[int, ...] = found.shape
        name = found.dtype.name
        self.dtype = _Dtype("uint8" if name in _AS_BYTES else name, found.itemsize)

    def data_ptr(self) -> int:
        """The address of its first element."""
        return address(self.array)

    def ptr_range(self) -> int:
        """The bytes that it spans. Triton's buffer loads cannot reach before the first element."""
        reaches = [
            (side - 1) * step for side, step in zip(self.shape, self.array.strides, strict=True)
        ]
        return 2**63 if min(reaches, default=0) < 0 else sum(reaches) + self.array.itemsize

    def stride(self, axis: int | None = None) -> tuple[int, ...] | int:
        """Its strides in elements, or that of one axis."""
        strides = tuple(step // self.array.itemsize for step in self.array.strides)
        return strides if axis is None else strides[axis]

    def element_size(self) -> int:
        """The bytes of an element."""
        return self.array.itemsize

    def zero_(self) -> None:
        """For an autotuner's `reset_to_zero`."""
        self.array[...] = 0

    def clone(self) -> "Tensor":
        """For an autotuner's `restore_value`."""
        return Tensor(self.array.copy())

    def copy_(self, other: "Tensor") -> None:
        """Likewise."""
        self.array[...] = other.array


def wrap(value: object) -> object:
    """An argument, as Triton can take it."""
    if isinstance(value, tuple):
        parts = map(wrap, value)
        return value._make(parts) if hasattr(value, "_make") else tuple(parts)
    if isinstance(value, np.generic):
        return value.item()
    is_foreign = hasattr(value, "__dlpack__") and not hasattr(value, "data_ptr")
    return Tensor(value) if is_foreign else value


def unwrap(value: object) -> object:
    """What a pointer's argument points at."""
    if isinstance(value, Tensor):
        return value.array
    if value is None or hasattr(value, "__dlpack__"):
        return value
    # This is what `triton.reinterpret` gives.
    if hasattr(value, "base") and hasattr(value, "data_ptr"):
        return unwrap(value.base)
    raise LaunchError(f"a pointer takes an array or a tensor, and not {type(value).__name__}")
