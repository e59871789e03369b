"""The types of a ukernel's parameters and result, as far as Python can pass them."""

import re
from dataclasses import dataclass

from ukforge._errors import LaunchError
from ukforge._toc import Ukernel

# For each of LLVM's types, its names in C, NumPy and Triton.
_NUMBERS = {
    "i1": ("bool", "bool", "int1"),
    "i8": ("uk_i8", "int8", "int8"),
    "i16": ("uk_i16", "int16", "int16"),
    "i32": ("uk_i32", "int32", "int32"),
    "i64": ("uk_i64", "int64", "int64"),
    "half": ("uk_f16", "float16", "fp16"),
    "bfloat": ("uk_bf16", "bfloat16", "bf16"),
    "float": ("uk_f32", "float32", "fp32"),
    "double": ("uk_f64", "float64", "fp64"),
}
_POINTERS = {"ptr": "", "ptr addrspace(1)": "UK_GLOBAL ", "ptr addrspace(4)": "UK_CONSTANT "}


@dataclass(frozen=True)
class Type:
    llvm: str
    c: str
    numpy: str = ""
    triton: str = ""
    length: int | None = None
    """That of a vector, whose element the names in NumPy and Triton are for."""

    @property
    def is_pointer(self) -> bool:
        return self.llvm in _POINTERS


def parse(ukernel: Ukernel) -> tuple[Type | None, list[Type]]:
    """Its result, if it has one, and its parameters."""

    def one(text: str) -> Type:
        vector = re.fullmatch(r"<(\d+) x (\w+)>", text)
        if text in _POINTERS:
            return Type(text, f"{_POINTERS[text]}void *")
        if text in ("i8", "i16"):
            # A signature has no sign, and C only passes these without one in a struct.
            c, numpy, triton = _NUMBERS[text]
            return Type(text, f"struct {{ {c} bits; }}", numpy, triton)
        if text in _NUMBERS:
            return Type(text, *_NUMBERS[text])
        if vector and vector[2] in _NUMBERS:
            c, numpy, triton = _NUMBERS[vector[2]]
            return Type(text, f"UK_VECTOR({c}, {vector[1]})", numpy, triton, int(vector[1]))
        raise LaunchError(
            f"`{ukernel.name}` is `{ukernel.signature}`, and only numbers, vectors and pointers to"
            " global memory can be passed; write a kernel that calls it"
        )

    result, _, parameters = ukernel.signature.removesuffix(")").partition(" (")
    types = [one(text) for text in parameters.split(", ") if text]
    return None if result == "void" else one(result), types
