"""Views a CPU tensor as a NumPy array. `numpy.from_dlpack` would refuse the narrow floats."""

import ctypes as c
from types import SimpleNamespace
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

# By DLPack's code of a type. The first ones come in several widths.
_FAMILIES = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex"}
_TYPES = {
    6: np.bool_,
    7: ml_dtypes.float8_e3m4,
    8: ml_dtypes.float8_e4m3,
    9: ml_dtypes.float8_e4m3b11fnuz,
    10: ml_dtypes.float8_e4m3fn,
    11: ml_dtypes.float8_e4m3fnuz,
    12: ml_dtypes.float8_e5m2,
    13: ml_dtypes.float8_e5m2fnuz,
    14: ml_dtypes.float8_e8m0fnu,
}
_CPU, _PINNED_BY_CUDA, _PINNED_BY_ROCM = 1, 3, 11
_READ_ONLY, _COPIED = 1, 2


class _Tensor(c.Structure):
    _fields_ = (
        ("data", c.c_uint64),
        ("device", c.c_int32 * 2),
        ("rank", c.c_int32),
        ("code", c.c_uint8),
        ("bits", c.c_uint8),
        ("lanes", c.c_uint16),
        ("shape", c.POINTER(c.c_int64)),
        ("strides", c.POINTER(c.c_int64)),
        ("byte_offset", c.c_uint64),
    )


class _Versioned(c.Structure):
    _fields_ = (
        ("version", c.c_uint32 * 2),
        ("manager", c.c_void_p * 2),
        ("flags", c.c_uint64),
        ("tensor", _Tensor),
    )


_name = c.PYFUNCTYPE(c.c_char_p, c.py_object)(("PyCapsule_GetName", c.pythonapi))
_pointer = c.PYFUNCTYPE(c.c_void_p, c.py_object, c.c_char_p)(("PyCapsule_GetPointer", c.pythonapi))


def view(tensor: Any) -> NDArray[Any]:  # noqa: ANN401
    """It shares the tensor's memory, and keeps that alive."""
    if tensor.__dlpack_device__()[0] not in (_CPU, _PINNED_BY_CUDA, _PINNED_BY_ROCM):
        raise ValueError("it is not in the CPU's memory; copy it there first")
    # PyTorch exports no tensor that records gradients.
    tensor = tensor.detach() if getattr(tensor, "requires_grad", False) else tensor
    try:
        capsule = tensor.__dlpack__(max_version=(1, 1))
    except TypeError:
        # DLPack 0 has no versions.
        capsule = tensor.__dlpack__()
    name = _name(capsule)
    if name == b"dltensor_versioned":
        managed = _Versioned.from_address(_pointer(capsule, name))
        raw, flags = managed.tensor, managed.flags
    else:
        raw, flags = _Tensor.from_address(_pointer(capsule, name)), 0
    dtype = _dtype(raw.code, raw.bits, raw.lanes)
    shape = tuple(raw.shape[: raw.rank]) if raw.rank else ()
    if 0 in shape:
        return np.empty(shape, dtype)
    strides = tuple(it * dtype.itemsize for it in raw.strides[: raw.rank]) if raw.strides else None
    # A write to a copy would be lost.
    is_writable = not flags & (_READ_ONLY | _COPIED)
    return at_address(capsule, raw.data + raw.byte_offset, is_writable, dtype, shape, strides)


def at_address(
    owner: object,
    address: int,
    is_writable: bool,
    dtype: np.dtype[Any],
    shape: tuple[int, ...],
    strides: tuple[int, ...] | None = None,
) -> NDArray[Any]:
    """An array over memory that `owner` keeps alive."""
    interface = {
        "version": 3,
        "data": (address, not is_writable),
        "typestr": f"|V{dtype.itemsize}",
        "shape": shape,
        "strides": strides,
    }
    return np.asarray(SimpleNamespace(__array_interface__=interface, owner=owner)).view(dtype)


def _dtype(code: int, bits: int, lanes: int) -> np.dtype[Any]:
    if bits * lanes == 8 and lanes > 1:
        # Elements of under a byte are already packed.
        return np.dtype(np.uint8)
    if lanes == 1 and bits >= 8 and (code in _TYPES or code in _FAMILIES):
        return np.dtype(_TYPES.get(code) or f"{_FAMILIES[code]}{bits}")
    raise ValueError(f"its DLPack type, code {code} with {lanes} x {bits} bits, is not known")
