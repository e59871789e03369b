"""Runs a kernel on NumPy arrays, through the `ukforge` that the variable UKFORGE names."""

import json
import os
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

Array = Any


@dataclass
class Out:
    """An array that the kernel may write, and that is updated afterwards."""

    array: Array


class Unsupported(Exception):
    """The simulator does not know an instruction, or cannot launch the kernel."""


@dataclass
class Run:
    """The faults, as in the JSON of `ukforge run`, and what the kernel printed."""

    faults: list[dict[str, Any]]
    printed: str


def run(code: bytes, arguments: Sequence[object], *flags: str, as_struct: bool = False) -> Run:
    """An argument is an array, an `Out`, or text such as `i32=7`. After a fault, none is updated."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "code").write_bytes(code)
        words = [operand(folder / f"{at}.bin", argument) for at, argument in enumerate(arguments)]
        words = ["struct=" + ",".join(words)] if as_struct else words
        command = [os.environ["UKFORGE"], "run", "code", "--json", "--raw", *flags, *words]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        if done.returncode not in (0, 1):
            raise Unsupported(done.stderr.strip())
        fault = json.loads(done.stdout)["fault"]
        for at, argument in enumerate(arguments):
            if isinstance(argument, Out) and not fault:
                data = np.fromfile(folder / f"{at}.bin", argument.array.dtype)
                argument.array[...] = data.reshape(argument.array.shape)
        return Run([fault, *fault.get("later", [])] if fault else [], done.stderr)


def operand(path: Path, argument: Array) -> str:
    if isinstance(argument, str):
        return argument
    is_written = isinstance(argument, Out)
    path.write_bytes(np.ascontiguousarray(argument.array if is_written else argument).tobytes())
    return f"{'inout' if is_written else 'in'}={path.name}"


def shape(flag: str, sides: Sequence[int]) -> str:
    return f"--{flag}={','.join(map(str, sides))}"


def describe(fault: dict[str, Any]) -> str:
    earlier = f" after `{fault['earlier']['instruction']}`" if fault["earlier"] else ""
    message = fault["message"].splitlines()[0]
    return f"{fault['kind']}: {message}, at `{fault['at']['instruction']}`{earlier}"


def assemble(text: str, arch: str, *flags: str) -> bytes:
    """A code object from assembly."""
    command = ["clang-22", "--target=amdgcn-amd-amdhsa", f"-mcpu={arch}", *flags]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "k.s").write_text(text)
        subprocess.run([*command, "k.s", "-o", "k.hsaco"], cwd=folder, check=True)
        return Path(folder, "k.hsaco").read_bytes()


def pack_nibbles(codes: Array) -> Array:
    """Two elements of 4 bits to a byte along the last axis, the first in the low bits."""
    bits = codes.view(np.uint8)
    return bits[..., 0::2] | bits[..., 1::2] << 4


def scaled(values: Array, exponents: Array) -> Array:
    """As doubles, with an E8M0 scale for each 32 along the last axis."""
    return values.astype(np.float64) * np.repeat(2.0 ** (exponents - 127.0), 32, axis=-1)
