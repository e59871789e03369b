"""Copies a launch's arrays to the simulator, and what the kernel changed back.

Arrays that overlap share one buffer, so the kernel sees what it would see on a GPU.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.array_utils import byte_bounds
from numpy.typing import NDArray

from ukforge import _dlpack
from ukforge._errors import LaunchError

Array: TypeAlias = NDArray[Any]

# What NumPy and PyTorch align any array to, and all that Triton asks of an address.
ALIGNMENT = 16
_NARROW_BITS = {
    **dict.fromkeys(["int2", "uint2"], 2),
    **dict.fromkeys(["int4", "uint4", "float4_e2m1fn"], 4),
    **dict.fromkeys(["float6_e2m3fn", "float6_e3m2fn"], 6),
}
_BYTE = np.dtype(np.uint8)


def as_array(value: object) -> Array | None:
    """An array that shares the memory of `value`, if that is one or is a tensor."""
    if isinstance(value, np.ndarray):
        return value
    return _dlpack.view(value) if hasattr(value, "__dlpack__") else None


def address(array: Array) -> int:
    return int(array.__array_interface__["data"][0])


@dataclass
class _Pointer:
    place: int
    array: Array
    start: int
    end: int


class _Memory:
    """The bytes from the first to the last element of some arrays that overlap."""

    def __init__(self, pointers: list[_Pointer]) -> None:
        self.pointers = pointers
        self.start, end = pointers[0].start, max(pointer.end for pointer in pointers)
        writable = [pointer for pointer in pointers if pointer.array.flags.writeable]
        self.is_writable = bool(writable)
        self.bits = _bits(pointers[0].array)
        if len(pointers) > 1:
            places = " and ".join(sorted(str(pointer.place + 1) for pointer in pointers))
            is_covered = any((own.start, own.end) == (self.start, end) for own in writable)
            if 0 < len(writable) < len(pointers) and not is_covered:
                raise LaunchError(f"arguments {places} overlap, and only some are read-only")
            if any(_bits(pointer.array) < 8 for pointer in pointers):
                raise LaunchError(f"arguments {places} overlap, so they cannot be packed; copy one")
        shape = (end - self.start,)
        self.bytes = _dlpack.at_address(pointers, self.start, self.is_writable, _BYTE, shape)
        self.content = self.bytes.tobytes() if self.bits == 8 else _pack(self.bytes, self.bits)

    def write_back(self, content: bytes) -> None:
        new = np.frombuffer(content, _BYTE)
        if self.bits < 8:
            self.bytes[:] = _unpack(new, self.bits, len(self.bytes))
        else:
            # Another thread may be changing the bytes that this kernel has left alone.
            np.copyto(self.bytes, new, where=new != np.frombuffer(self.content, _BYTE))


class Arguments:
    """A launch's arguments, as the native module takes them."""

    def __init__(self, values: Sequence[object], names: Sequence[str], is_strided: bool) -> None:
        self.names = names
        self.operands: list[bytes | tuple[int, int]] = []
        pointers = []
        for place, value in enumerate(values):
            try:
                array = as_array(value)
                if array is not None:
                    _check(array, is_strided)
                    start, end = byte_bounds(array) if array.size else (address(array),) * 2
                    pointers.append(_Pointer(place, array, start, end))
                self.operands.append(b"" if array is not None else _value(value))
            except (BufferError, TypeError, ValueError) as error:
                name = f"`{names[place]}`" if names else place + 1
                raise LaunchError(f"cannot pass argument {name}: {error}") from None
        self._memories = [_Memory(group) for group in _overlapping(pointers)]
        for index, memory in enumerate(self._memories):
            for pointer in memory.pointers:
                self.operands[pointer.place] = index, address(pointer.array) - memory.start

    def memories(self) -> list[dict[str, object]]:
        return [
            {
                "content": memory.content,
                "name": self.names[memory.pointers[0].place] if self.names else None,
                "misalignment": memory.start % ALIGNMENT,
                "is_writable": memory.is_writable,
            }
            for memory in self._memories
        ]

    def write_back(self, contents: Sequence[bytes | None]) -> None:
        for memory, content in zip(self._memories, contents, strict=True):
            if content is not None:
                memory.write_back(content)


def _check(array: Array, is_strided: bool) -> None:
    if array.dtype.hasobject:
        raise ValueError("it holds Python objects")
    if not array.dtype.isnative:
        raise ValueError("its bytes are in the other order; convert it with `astype`")
    if not array.flags.c_contiguous and (not is_strided or _bits(array) < 8):
        raise ValueError(
            f"with shape {array.shape} and strides {array.strides}, it is not contiguous in C's"
            " order; pass a contiguous copy, or `strided=True` if the kernel is given the strides"
        )


def _value(value: object) -> bytes:
    if value is None:
        return bytes(8)
    if isinstance(value, np.generic):
        return value.tobytes()
    if isinstance(value, bool | bytes):
        return bytes([value]) if isinstance(value, bool) else value
    if isinstance(value, int | float):
        example = f"numpy.{type(value).__name__}32({value})"
        raise TypeError(f"a code object does not record types; give one, as in `{example}`")
    raise TypeError(f"a {type(value).__name__} is no array, tensor, NumPy scalar or bytes")


def _overlapping(pointers: list[_Pointer]) -> list[list[_Pointer]]:
    groups: list[list[_Pointer]] = [[own] for own in pointers if own.start == own.end]
    end = 0
    for pointer in sorted(pointers, key=lambda own: own.start):
        if pointer.start < pointer.end:
            if pointer.start >= end:
                groups.append([])
            groups[-1].append(pointer)
            end = max(end, pointer.end)
    return groups


def _bits(array: Array) -> int:
    """What each byte of it takes on the GPU."""
    return _NARROW_BITS.get(array.dtype.type.__name__, 8)


def _pack(codes: Array, bits: int) -> bytes:
    each = np.unpackbits(codes[:, None], axis=1, count=bits, bitorder="little")
    return np.packbits(each, bitorder="little").tobytes()


def _unpack(packed: Array, bits: int, count: int) -> Array:
    each = np.unpackbits(packed, count=count * bits, bitorder="little").reshape(count, bits)
    return np.packbits(each, axis=1, bitorder="little")[:, 0]
