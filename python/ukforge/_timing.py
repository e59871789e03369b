"""An estimate of a launch's time."""

import html
from dataclasses import dataclass, field
from typing import Any

from ukforge._errors import Location


@dataclass(frozen=True, kw_only=True)
class Line:
    """A source line, and the cycles that waves stalled at it, by cause."""

    file: str
    line: int
    stalls: dict[str, int]


@dataclass(frozen=True, kw_only=True)
class Instruction(Location):
    """What an instruction took, over the sampled waves."""

    count: int
    issue_cycles: int
    stalls: dict[str, int]


@dataclass(frozen=True, kw_only=True)
class Timing:
    """How long a launch would take. It is an estimate. A notebook shows it as a report."""

    product: str
    cycles: int
    seconds: float
    launch_seconds: float
    """The part of `seconds` that any launch takes."""
    measured_error: float | None
    """The model's median error on this arch, if it has been held against hardware."""
    bound: str
    pipes: dict[str, float]
    """The share of the time for which each is busy."""
    stalls: dict[str, int]
    lines: list[Line] = field(repr=False)
    """Those that stall longest come first."""
    code: list[Instruction] = field(repr=False)
    html: str = field(repr=False)
    """The report, as one web page."""
    trace: str = field(repr=False)
    """The waves' timelines, for Perfetto."""

    def __str__(self) -> str:
        return (
            f"An estimated {self.cycles} cycles, or {self.seconds * 1e6:.1f} µs, "
            f"on the {self.product}; bound by {self.bound}"
        )

    def _repr_html_(self) -> str:
        # The frame keeps the page's styles and script apart from the notebook's.
        style = "width: 100%; height: 40em; border: 0"
        page = html.escape(self.html)
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe>'


def timing(report: dict[str, Any], page: str, trace: str) -> Timing:
    plain = ("product", "cycles", "seconds", "launch_seconds", "measured_error", "bound")
    return Timing(
        **{key: report[key] for key in (*plain, "pipes", "stalls")},
        lines=[Line(**line) for line in report["lines"]],
        code=[Instruction(**instruction) for instruction in report["code"]],
        html=page,
        trace=trace,
    )
