"""A driver for Triton whose GPU is the simulator, so Triton's own launcher decides the rest."""

import math
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np
from triton.backends.compiler import GPUTarget
from triton.runtime import driver

from ukforge import _native, _tools
from ukforge._arrays import Arguments
from ukforge._compile import inspect
from ukforge._errors import LaunchError
from ukforge._run import Checks, Launch
from ukforge.triton._parameters import flatten

_MAX_THREADS = 1024


class Device:
    """The driver for one arch. It gives each launch to `execute`."""

    def __init__(
        self,
        arch: str,
        checks: Checks,
        execute: Callable[[Launch], None],
        product: str | None = None,
    ) -> None:
        self.properties = _native.describe_target(arch)
        self.arch, self.named, self.product = self.properties["arch"], arch, product
        self.checks, self.execute = checks, execute
        self.utils, self.launcher_cls = self, _Launcher

    def get_current_device(self) -> str:
        # Triton keeps its compiled kernels by this.
        return f"simulated {self.arch}"

    def get_current_stream(self, _device: object = None) -> int:
        return 0

    def get_current_target(self) -> GPUTarget:
        return GPUTarget("hip", self.arch, self.properties["warpSize"])

    def get_active_torch_device(self) -> object:
        import torch

        return torch.device("cpu")

    def get_device_properties(self, _device: object) -> dict[str, object]:
        return self.properties

    def get_device_interface(self) -> object:
        raise LaunchError("the simulator has no clock to time with; use `ukforge.triton.estimate`")

    def load_binary(self, _name: str, code: bytes, *_: object) -> tuple[object, ...]:
        """With no module, Triton has none to unload once this driver is gone."""
        [kernel] = inspect(code)["kernels"]
        return None, code, kernel["vgprs"], kernel["scratch_bytes"] // 4, _MAX_THREADS

    def get_benchmarker(self) -> Callable[..., float | list[float]]:
        return _estimate_milliseconds


def _estimate_milliseconds(
    launch_all: Callable[[], object], quantiles: Sequence[float] | None = None, **_: object
) -> float | list[float]:
    """On an arch with no timing model, all are equal, so an autotuner takes the first that fits."""
    device, launches = _current.get(), list[Launch]()
    if device is None:
        raise LaunchError("this autotuner was first used on the simulator; make a new one")
    with activate(Device(device.named, device.checks, launches.append)):
        launch_all()
    modelled = (own for own in launches if own.program.has_timing_model() and own.has_work())
    time = 1e3 * sum(own.estimate(device.product, device.named).seconds for own in modelled)
    return time if quantiles is None else [time] * len(quantiles)


class _Launcher:
    def __init__(self, source: Any, metadata: Any) -> None:  # noqa: ANN401
        self.signature, self.metadata = source.signature, metadata

    def __call__(self, x: int, y: int, z: int, _stream: int, code: bytes, *rest: object) -> None:
        __tracebackhide__ = True
        device, metadata = _current.get(), self.metadata
        assert device, "Triton only finds this launcher through a device"
        if metadata.num_ctas > 1:
            raise LaunchError(f"`{metadata.name}` has clusters, which are not simulated")
        if getattr(metadata, "tensordesc_meta", None):
            raise LaunchError(
                f"`{metadata.name}` takes a tensor descriptor that only HIP can encode for"
                f" {device.arch}; make it in the kernel, with `tl.make_tensor_descriptor`"
            )
        # Triton's packed metadata and its three hooks come first.
        named = flatten(self.signature, rest[4:])
        for what in ("global_scratch", "profile_scratch"):
            size = getattr(metadata, f"{what}_size", 0) * math.prod([x, y, z])
            named.append((what, np.zeros(size, np.uint8) if size else None))
        names, values = zip(*named, strict=True)
        launch = Launch(
            program=_tools.program(code, None),
            kernel=metadata.name,
            groups=(x, y, z),
            threads=metadata.num_warps * metadata.warp_size,
            dynamic_lds=metadata.shared,
            arguments=Arguments(values, names, is_strided=True),
            checks=device.checks,
        )
        device.execute(launch)


class _Switch:
    """Triton has one driver for all threads. This passes each on to its own, or to the real one."""

    def __init__(self) -> None:
        self.lock, self.users, self.real = threading.Lock(), 0, None

    def __getattr__(self, name: str) -> object:
        return getattr(_current.get() or self.real or driver.default, name)


_current: ContextVar[Device | None] = ContextVar("ukforge's device", default=None)
_switch = _Switch()


@contextmanager
def activate(device: Device) -> Iterator[None]:
    with _switch.lock:
        if _switch.users == 0:
            # Asking for `active` would look for a GPU.
            _switch.real = driver._active
            driver.set_active(_switch)
        _switch.users += 1
    token = _current.set(device)
    try:
        yield
    finally:
        _current.reset(token)
        with _switch.lock:
            _switch.users -= 1
            if _switch.users == 0:
                driver.set_active(_switch.real)
