"""Building and testing a folder of ukernels."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from ukforge import _errors, _native
from ukforge._toc import Toc


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """How one ukernel did on one arch."""

    name: str
    arch: str
    status: Literal["passed", "failed", "error", "untested"]
    cases_passed: int
    failure: dict[str, Any] | None
    """The first case that did not pass, as in the JSON of `ukforge test`."""
    printed: str = ""

    def __str__(self) -> str:
        if self.failure is None:
            return f"{self.name} on {self.arch}: {self.status}"
        case = ",".join(f"{name}={value}" for name, value in self.failure["case"].items())
        title = ", ".join(filter(None, [f"{self.name} on {self.arch}", case]))
        return f"{title}\n{self.failure['message']}\nTo repeat: {self.failure['repeat']}"


def build(
    manifest: str | os.PathLike[str] = ".",
    *,
    out: str | os.PathLike[str] | None = None,
    archs: Sequence[str] = (),
    line_tables: bool = False,
) -> Toc:
    """Builds the ukernels of an `arch.toml`, or of the folder that holds one.

    `out` is `ukforge-out` beside the manifest by default, and `archs` all that it lists. With
    `line_tables`, a fault in a ukernel names its source line.
    """
    __tracebackhide__ = True
    folder, warnings = _native.build(_manifest(manifest), out, archs, line_tables)
    _errors.warn(warnings)
    return Toc(folder)


def run_tests(
    manifest: str | os.PathLike[str] = ".",
    *,
    archs: Sequence[str] = (),
    names: Sequence[str] = (),
    declaration: str | os.PathLike[str] | None = None,
    seed: int = 0,
) -> list[Verdict]:
    """Runs a folder's `*.test.toml` files, as `ukforge test` does. A failed case does not raise."""
    __tracebackhide__ = True
    verdicts, warnings = _native.test(_manifest(manifest), archs, names, declaration, seed)
    _errors.warn(warnings)
    return [Verdict(**verdict) for verdict in json.loads(verdicts)]


def _manifest(path: str | os.PathLike[str]) -> str | os.PathLike[str]:
    return os.path.join(path, "arch.toml") if os.path.isdir(path) else path
