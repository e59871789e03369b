"""Compiling and linking through the cache, profiling, and inspecting the result."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict

from ukforge import _native, _tools
from ukforge._toc import BUILT_IN, Toc

if TYPE_CHECKING:
    from typing_extensions import Unpack

Language: TypeAlias = Literal["c", "hip", "ir"]


@dataclass(frozen=True)
class Source:
    """A source in memory. Bitcode is `ir` too. Messages call it `name`."""

    text: str | bytes
    language: Language = "c"
    name: str | None = None


class Code(bytes):
    """A code object, bitcode or assembly: its bytes, and how they came about."""

    log: str
    """The compiler's warnings."""
    ukernels: list[str]
    """Those that were linked in."""
    lowered_names: dict[str, str]
    """The symbol for each of `name_expressions`."""
    cache: Literal["hit", "miss", "off"]

    def __repr__(self) -> str:
        return f"<ukforge.Code of {len(self)} bytes>"

    __str__ = __repr__


class Options(TypedDict, total=False):
    wave_size: int | None
    flags: Sequence[str]
    headers: Mapping[str, str]
    name_expressions: Sequence[str]
    tocs: Sequence[Toc]
    emit: Literal["hsaco", "bitcode", "asm"]
    hip: Literal["builtin", "hiprtc", "rocm", "none"]
    timeout: float | None
    max_memory: int | None


_DEFAULTS: Options = {
    "wave_size": None,
    "flags": (),
    "headers": {},
    "name_expressions": (),
    "tocs": (),
    "emit": "hsaco",
    "hip": "builtin",
    "timeout": None,
    "max_memory": None,
}
_EXTENSIONS = {"c": "c", "hip": "hip", "ir": "ll"}
_SUFFIXES = (".c", ".hip", ".cpp", ".cu", ".ll", ".bc")
File: TypeAlias = os.PathLike[str]


def compile(
    source: str | bytes | Source | File,
    *,
    arch: str,
    language: Language = "c",
    **options: "Unpack[Options]",
) -> Code:
    """Compiles a text in `language`, or a `pathlib.Path` in that of its extension.

    The ukernels that it calls are linked in.

    `arch` is an arch, a target id or a product. The options are:

    - `flags` for clang, such as `-g` for source lines in faults and timing;
    - `headers`, a text for each name that may be included;
    - `tocs`, whose ukernels override later ones and the built-in ones;
    - `emit`, `hip`, `wave_size` and `name_expressions`, as for `ukforge compile`;
    - `timeout` in seconds, and `max_memory` in bytes.

    It raises `SourceError`, or a `Refusal` for a ukernel that cannot be lowered.
    """
    __tracebackhide__ = True
    return link([_source(source, language)], arch=arch, **options)


def link(sources: Sequence[Source | File], *, arch: str, **options: "Unpack[Options]") -> Code:
    """Like `compile`, for several sources."""
    __tracebackhide__ = True
    compiler, request = _request(sources, arch, options)
    fields = compiler.link(request)
    code = Code(fields.pop("bytes"))
    named = zip(map(_name, range(len(sources)), sources), sources, strict=True)
    texts = {name: own.text for name, own in named if isinstance(own, Source)}
    # Faults and the timing's page quote these.
    quoted = {name: text for name, text in texts.items() if isinstance(text, str)}
    vars(code).update(fields, _sources=quoted | dict(options.get("headers", {})))
    return code


def profile(
    source: str | bytes | Source | File,
    *,
    arch: str,
    language: Language = "c",
    goal: Literal["measure", "diagnose", "tune"] = "measure",
    **options: "Unpack[Options]",
) -> dict[str, Any]:
    """Where a compilation's time and memory go, and why: the JSON of `ukforge profile`."""
    compiler, request = _request([_source(source, language)], arch, options)
    report: dict[str, Any] = json.loads(compiler.profile(request, goal))
    return report


def inspect(code: bytes | File) -> dict[str, Any]:
    """A code object's kernels, or a module's functions: the JSON of `ukforge inspect`."""
    name = "the code" if isinstance(code, bytes) else code
    contents: dict[str, Any] = json.loads(_native.inspect(name, read(code)))
    return contents


def read(code: bytes | File) -> bytes:
    if isinstance(code, bytes):
        return code
    with open(code, "rb") as file:
        return file.read()


def _source(source: str | bytes | Source | File, language: Language) -> Source | File:
    if isinstance(source, str) and source.endswith(_SUFFIXES) and "\n" not in source:
        raise TypeError(f"a str is the source's text; for the file, give pathlib.Path({source!r})")
    if isinstance(source, bytes) and source.startswith(b"BC\xc0\xde"):
        return Source(source, "ir")
    return Source(source, language) if isinstance(source, str | bytes) else source


def _name(place: int, source: Source | File) -> str:
    if not isinstance(source, Source):
        return os.fspath(source)
    return source.name or f"kernel{place or ''}.{_EXTENSIONS.get(source.language)}"


def _request(
    sources: Sequence[Source | File], arch: str, options: Options
) -> tuple[_native.Compiler, dict[str, object]]:
    if unknown := options.keys() - _DEFAULTS.keys():
        raise TypeError(f"there is no option {min(unknown)!r}, only: {', '.join(_DEFAULTS)}")
    for key in ("flags", "name_expressions"):
        if isinstance(options.get(key), str):
            raise TypeError(f"{key} is a list of strings, and not one string")
    inputs: list[object] = []
    for place, source in enumerate(sources):
        if isinstance(source, Source):
            text = source.text.encode() if isinstance(source.text, str) else source.text
            inputs.append((_name(place, source), source.language, text))
        elif isinstance(source, os.PathLike):
            inputs.append(source)
        else:
            raise TypeError(f"a source is a Source or a pathlib.Path, not {type(source).__name__}")
    if not all(isinstance(toc, Toc) for toc in options.get("tocs", ())):
        raise TypeError("tocs is a list of ukforge.Toc, which `build` and `Toc(folder)` give")
    tocs = tuple(toc._native for toc in (*options.get("tocs", ()), BUILT_IN))
    request = {**_DEFAULTS, **options, "sources": inputs, "arch": arch}
    request["headers"] = dict(options.get("headers", {}))
    request["flags"] = [os.fspath(flag) for flag in options.get("flags", ())]
    return _tools.compiler(tocs), request
