"""Tables of contents, and their ukernels."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ukforge import _errors, _native, _tools

if TYPE_CHECKING:
    from numpy.typing import NDArray


@dataclass(frozen=True, kw_only=True)
class Ukernel:
    """One ukernel, built for one arch."""

    name: str
    arch: str
    target: str
    """The arch, with any modes that the ukernel needs."""
    wave_size: int
    signature: str
    """Its type in LLVM's notation, such as `i32 (ptr, i64)`."""
    queries: tuple[str, ...]
    external: tuple[str, ...]
    """The symbols that it leaves for the consumer to define."""
    llvm_version: str
    """The oldest LLVM that reads its bitcode."""
    bitcode: bytes = field(repr=False)
    toc: "Toc" = field(repr=False, compare=False)

    def query(self, name: str, *arguments: int) -> int:
        """What the ukernel's function `<ukernel>_query_<name>` returns."""
        compiler = _tools.compiler((self.toc._native,))
        return compiler.evaluate(
            self.target, self.wave_size, f"{self.name}_query_{name}", arguments
        )

    def __call__(
        self, *args: object, threads: int | None = None, groups: int = 1
    ) -> "NDArray[Any] | None":
        """Has each thread of a kernel call it on the simulator; by default, one wave.

        A pointer takes an array, which changes in place, or None. Any other parameter takes a
        number, or an array with an element for each thread. A result comes back as such an array.
        """
        __tracebackhide__ = True
        from ukforge._call import call

        return call(self, args, self.wave_size if threads is None else threads, groups)


class Toc:
    """A table of contents: the ukernels that exist on each arch. Reading one needs no LLVM."""

    def __init__(self, folder: str | os.PathLike[str] | None = None) -> None:
        """Reads a folder that `build` wrote, or with none, the built-in ukernels."""
        self._folder = folder and os.path.abspath(folder)
        self._native = _native.Toc.built_in() if folder is None else _native.Toc.open(folder)

    def __repr__(self) -> str:
        return "Toc()" if self._folder is None else f"Toc({self._folder!r})"

    def __reduce__(self) -> tuple[object, ...]:
        return Toc, (self._folder,)

    @property
    def archs(self) -> list[str]:
        """The archs that it has a table for."""
        return list(self._native.archs())

    def ukernels(self, arch: str | None = None) -> list[Ukernel]:
        """Those of `arch`, or of every arch."""
        return [self._ukernel(*entry) for entry in self._native.list(arch)]

    def lookup(
        self, arch: str, name: str, *, wave_size: int | None = None, llvm: int | None = None
    ) -> Ukernel:
        """The ukernel `name`, or a `Refusal` if it cannot be lowered.

        `arch` is an arch, a target id or a product, and `llvm` the reader's major version.
        """
        __tracebackhide__ = True
        return self._ukernel(*self._native.lookup(arch, name, wave_size, llvm))

    def attach(self, mlir: str, *, arch: str, only: Sequence[str] = ()) -> str:
        """MLIR text with the ukernels that IREE can call attached, or `only` those."""
        text, warnings = self._native.attach(mlir, arch, only)
        _errors.warn(warnings)
        return text.decode()

    def _ukernel(self, description: str, bitcode: bytes) -> Ukernel:
        fields = json.loads(description)
        plain = ("name", "arch", "target", "wave_size", "signature", "llvm_version")
        return Ukernel(
            **{key: fields[key] for key in plain},
            queries=tuple(query["name"] for query in fields["queries"]),
            external=tuple(fields["external"]),
            bitcode=bitcode,
            toc=self,
        )


BUILT_IN = Toc()
"""The ukernels that ship with ukforge."""


def lookup(
    arch: str, name: str, *, wave_size: int | None = None, llvm: int | None = None
) -> Ukernel:
    """`Toc.lookup` among the built-in ukernels."""
    __tracebackhide__ = True
    return BUILT_IN.lookup(arch, name, wave_size=wave_size, llvm=llvm)
