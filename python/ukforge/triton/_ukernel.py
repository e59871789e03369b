"""A ukernel as a function that a Triton kernel can call."""

import hashlib
from typing import Any

import triton.language as tl
from triton.runtime.cache import get_cache_manager
from triton.runtime.jit import ConstexprFunction

from ukforge import _native, _signature
from ukforge._errors import LaunchError
from ukforge._signature import Type
from ukforge._toc import BUILT_IN, Toc, Ukernel


def ukernel(name: str, toc: Toc = BUILT_IN) -> Any:  # noqa: ANN401
    """The ukernel `name`, to be called in a Triton or Gluon kernel, on a GPU or on the simulator.

    Each thread calls it for each element that it holds of the arguments, which are broadcast and
    converted to the parameters' types. It is linked in as the kernel compiles for its arch.
    """
    builds = [own for own in toc.ukernels() if own.name == name]
    # The look-up words the refusal of a name that no arch has.
    return _Function(name, toc, builds or [toc.lookup(toc.archs[0], name)])


class _Function(ConstexprFunction):  # type: ignore[misc]
    """Triton hashes a function of this class into its callers, and gives it their builder."""

    def __init__(self, name: str, toc: Toc, builds: list[Ukernel]) -> None:
        super().__init__(ukernel)
        self.__name__, self.toc = name, toc
        parts = [_native.VERSION.encode(), name.encode(), *(own.bitcode for own in builds)]
        self.hash = hashlib.sha256(b"".join(parts)).hexdigest()

    def __call__(self, *args: object, _semantic: Any = None) -> object:  # noqa: ANN401
        if _semantic is None:
            raise LaunchError(f"`{self.__name__}` can only be called in a kernel")
        options = _semantic.builder.options
        found = self.toc.lookup(options.arch, self.__name__, wave_size=options.warp_size)
        result, parameters = _signature.parse(found)
        title = f"`{found.name}`, which is `{found.signature}`"
        if any(own and own.length for own in [result, *parameters]) or (
            result and result.is_pointer
        ):
            raise LaunchError(f"{title}, takes or returns what no element of a tensor can be")
        if len(args) != len(parameters):
            raise LaunchError(
                f"{title}, takes {len(parameters)} arguments, and was given {len(args)}"
            )

        values = [_convert(_semantic, *pair) for pair in zip(parameters, args, strict=True)]
        # The operation needs an operand, so the adapter has one more than the ukernel.
        widest = _semantic.to_tensor(0)
        for value in values:
            widest = _semantic.broadcast_impl_value(widest, value)[0]
        operands = [_semantic.broadcast_impl_value(value, widest)[0] for value in values] + [widest]
        type_ = tl.dtype(result.triton if result else "int32")
        type_ = widest.type.with_element_ty(type_) if widest.type.is_block() else type_
        symbol = _link(options, found, result, parameters)
        # It may write memory or use its neighbours' lanes, so it is never taken for pure.
        handle = _semantic.builder.create_extern_elementwise(
            "", "", symbol, [own.handle for own in operands], type_.to_ir(_semantic.builder), False
        )
        return _semantic.tensor(handle, type_) if result else None


def _convert(semantic: Any, type_: Type, value: object) -> object:  # noqa: ANN401
    value = value.value if isinstance(value, tl.constexpr) else value
    tensor = semantic.to_tensor(0 if value is None and type_.is_pointer else value)
    if type_.is_pointer != (value is None or tensor.dtype.is_ptr()):
        raise LaunchError(f"a `{tensor.dtype}` cannot be passed as `{type_.llvm}`")
    if type_.is_pointer:
        return semantic.cast(tensor, tl.int64)
    if isinstance(value, float):
        # As a tensor, it has been rounded to 32 bits.
        tensor = semantic.scalar_constant(value, tl.float64)
    return semantic.cast(tensor, tl.dtype(type_.triton))


def _link(options: Any, found: Ukernel, result: Type | None, parameters: list[Type]) -> str:  # noqa: ANN401
    """Adds the ukernel and its adapter to this compilation's libraries. Gives the latter's name."""
    digest = hashlib.sha256(found.bitcode).hexdigest()
    symbol, files = f"ukforge_adapter_{digest[:16]}", get_cache_manager(digest)
    libraries = [
        files.put(_adapter(symbol, found.name, result, parameters), "adapter.ll", binary=False),
        files.put(found.bitcode, "ukernel.bc"),
        *(
            path
            for name, path in options.extern_libs
            if found.external and name in ("ocml", "ockl")
        ),
    ]
    # Triton links a library, in order, if its key is part of the name of a function that is called.
    if all(name != symbol for name, _ in options.extern_libs):
        added = tuple((symbol, path) for path in libraries)
        object.__setattr__(options, "extern_libs", options.extern_libs + added)
    return symbol


def _adapter(symbol: str, name: str, result: Type | None, parameters: list[Type]) -> str:
    """It takes pointers as integers and always returns a value. As text, any LLVM reads it."""
    own, body, passed = [], [], []
    for place, type_ in enumerate(parameters):
        own.append(f"{'i64' if type_.is_pointer else type_.llvm} %a{place}")
        value = f"%a{place}"
        if type_.is_pointer:
            body.append(f"%g{place} = inttoptr i64 %a{place} to ptr addrspace(1)")
            value = f"%g{place}"
        if type_.is_pointer and type_.llvm != "ptr addrspace(1)":
            body.append(f"%p{place} = addrspacecast ptr addrspace(1) %g{place} to {type_.llvm}")
            value = f"%p{place}"
        passed.append(f"{type_.llvm} {value}")
    callee = '@"' + "".join(f"\\{byte:02x}" for byte in name.encode()) + '"'
    returned = result.llvm if result else "void"
    call = f"call {returned} {callee}({', '.join(passed)})"
    body += [f"%r = {call}", f"ret {returned} %r"] if result else [call, "ret i32 0"]
    lines = "\n  ".join(body)
    return f"""declare {returned} {callee}({", ".join(type_.llvm for type_ in parameters)})
define {result.llvm if result else "i32"} @{symbol}({", ".join([*own, "i32"])}) alwaysinline convergent {{
  {lines}
}}
"""
