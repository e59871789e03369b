"""The exceptions. Each takes only its message, so that it can be pickled."""

import linecache
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any


class Error(Exception):
    """Any failure of ukforge's. Plainly raised, it is one of set-up, such as a missing clang."""

    __module__ = "ukforge"

    def __init_subclass__(cls) -> None:
        # A traceback then shows the name under which it is caught.
        if cls.__module__ == __name__:
            cls.__module__ = "ukforge"


class SourceError(Error):
    """A source does not compile or link, or is over its budget."""


class LaunchError(Error):
    """The code object, the grid or the arguments do not fit, or an instruction is not simulated."""


class Refusal(Error):
    """A ukernel cannot be lowered for a target. A compiler then falls back to its own code."""

    code: str
    """The reason, as the command line's JSON names it."""


class UnknownUkernel(Refusal):
    """No arch has a ukernel of this name."""


class NotOnArch(Refusal):
    """Only other archs have the ukernel."""

    available_on: tuple[str, ...]


class ArchNotEmbedded(Refusal):
    """Nothing was built for the arch."""


class WaveSizeMismatch(Refusal):
    """The ukernel was built for the other wave size."""


class TargetFeatureMismatch(Refusal):
    """The ukernel was built for a mode, such as `xnack-`, that the target does not promise."""


class NewerBitcode(Refusal):
    """The reader's LLVM is too old for the bitcode."""


def refusal(code: str, message: str, available_on: list[str] | None) -> Refusal:
    classes = {
        "unknown-ukernel": UnknownUkernel,
        "not-on-arch": NotOnArch,
        "arch-not-embedded": ArchNotEmbedded,
        "wave-size": WaveSizeMismatch,
        "target-feature": TargetFeatureMismatch,
        "newer-bitcode": NewerBitcode,
    }
    error = classes.get(code, Refusal)(message)
    error.code = code
    if isinstance(error, NotOnArch):
        error.available_on = tuple(available_on or ())
    return error


@dataclass(frozen=True, kw_only=True)
class Location:
    """An instruction. It has a file and a line if the code has debug information."""

    address: int
    instruction: str
    file: str | None
    line: int | None


class Fault(Error):
    """The simulator stopped a kernel. Its arrays are as they were before the launch."""

    kind: str
    """Such as `out-of-bounds`, `race` or `missing-wait`."""
    message: str
    kernel: str
    target: str
    group: tuple[int, int, int]
    wave: int
    lane: int | None
    at: Location
    earlier: Location | None
    """An instruction that is part of it, such as the load that was not waited for."""
    later: list["Fault"]
    """With `keep_going`, the other distinct faults."""


def fault(kernel: str, report: dict[str, Any], text: str, sources: Mapping[str, str]) -> Fault:
    at = Location(**report["at"])
    file = at.file or ""
    lines = sources[file].splitlines() if file in sources else linecache.getlines(file)
    source = "".join(lines[at.line - 1 : at.line]).strip() if at.line else ""
    text = text or f"{report['kind']}: {report['message']}"
    error = Fault(f"{text}\n  source {source}" if source and not report.get("later") else text)
    vars(error).update(
        report,
        kernel=kernel,
        group=tuple(report["group"]),
        at=at,
        earlier=report["earlier"] and Location(**report["earlier"]),
        later=[fault(kernel, other, "", sources) for other in report.get("later", [])],
    )
    return error


def warn(messages: Iterable[str]) -> None:
    """Warns at the line that called the public function that calls this."""
    for message in dict.fromkeys(messages):
        warnings.warn(message, stacklevel=3)
