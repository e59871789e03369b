"""Build, link and test AMDGPU microkernels, and run kernels on NumPy arrays with no GPU.

>>> code = ukforge.compile(source, arch="gfx942")
>>> ukforge.run(code, "kernel", threads=64, args=[array, numpy.int32(5)])

`ukforge.triton` does the same for Triton's kernels.
"""

from ukforge import _native

__version__: str = _native.VERSION
__all__ = [
    "BUILT_IN",
    "ArchNotEmbedded",
    "Code",
    "Error",
    "Fault",
    "LaunchError",
    "Location",
    "NewerBitcode",
    "NotOnArch",
    "Refusal",
    "Run",
    "Source",
    "SourceError",
    "TargetFeatureMismatch",
    "Timing",
    "Toc",
    "Ukernel",
    "UnknownUkernel",
    "Verdict",
    "WaveSizeMismatch",
    "build",
    "compile",
    "estimate",
    "inspect",
    "link",
    "lookup",
    "profile",
    "run",
    "run_tests",
]

# Type checkers know this name, and `typing` is slow to import.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from ukforge._compile import Code, Source, compile, inspect, link, profile
    from ukforge._errors import (
        ArchNotEmbedded,
        Error,
        Fault,
        LaunchError,
        Location,
        NewerBitcode,
        NotOnArch,
        Refusal,
        SourceError,
        TargetFeatureMismatch,
        UnknownUkernel,
        WaveSizeMismatch,
    )
    from ukforge._folder import Verdict, build, run_tests
    from ukforge._run import Run, estimate, run
    from ukforge._timing import Timing
    from ukforge._toc import BUILT_IN, Toc, Ukernel, lookup
else:

    def __getattr__(name: str) -> object:
        # The command and pytest's plugin need none of these, and only the last needs NumPy.
        for module in ("_errors", "_toc", "_compile", "_folder", "_run") if name in __all__ else ():
            members = vars(__import__(f"ukforge.{module}", fromlist=["*"]))
            if name in members:
                return globals().setdefault(name, members[name])
        raise AttributeError(f"module 'ukforge' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
