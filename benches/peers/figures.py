"""Figures made from medians, and the table that holds them against their targets."""

import os
import platform
import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median, quantiles

RESAMPLES = 2000


@dataclass(frozen=True)
class Row:
    """One target."""

    subject: str
    target: str
    measured: str
    is_met: bool
    # Whether the target lies within the measurement's interval.
    is_close: bool = False

    def __str__(self) -> str:
        result = "met" if self.is_met else "**missed**"
        doubt = ", within the noise" if self.is_close else ""
        return f"| {self.subject} | {self.target} | {self.measured} | {result}{doubt} |"


@dataclass(frozen=True)
class Excess:
    """By how many percent one median is above another, with a 95% interval."""

    percent: float
    low: float
    high: float

    @staticmethod
    def of(times: Sequence[float], bases: Sequence[float]) -> "Excess":
        """The interval is a bootstrap over the pairs of runs that shared a turn."""

        def percent(pairs: Sequence[tuple[float, float]]) -> float:
            return 100 * (median(a for a, _ in pairs) / median(b for _, b in pairs) - 1)

        pairs, draws = list(zip(times, bases, strict=True)), random.Random(1)
        resampled = [percent(draws.choices(pairs, k=len(pairs))) for _ in range(RESAMPLES)]
        low, *_, high = quantiles(resampled, n=40)
        return Excess(percent(pairs), low, high)

    def at_most(self, limit: float, subject: str, remark: str = "") -> Row:
        measured = f"{self.percent:+.1f}% (95% interval {self.low:+.1f}% to {self.high:+.1f}%)"
        is_met, is_close = self.percent <= limit, self.low <= limit <= self.high
        return Row(subject, f"at most {limit:g}%", measured + remark, is_met, is_close)


def ratio(value: float, base: float, unit: str) -> str:
    digits = 3 if unit == "s" else 0 if min(value, base) >= 100 else 1
    return f"{value / base:.2f} ({value:,.{digits}f} against {base:,.{digits}f} {unit})"


def at_least(limit: float, subject: str, value: float, base: float, unit: str) -> Row:
    return Row(subject, f"at least {limit:g}", ratio(value, base, unit), value / base >= limit)


def at_most(limit: float, subject: str, value: float, base: float, unit: str) -> Row:
    return Row(subject, f"at most {limit:g}", ratio(value, base, unit), value / base <= limit)


def hardware() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    models = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    gibibytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    cores = len(os.sched_getaffinity(0))
    return f"{next(models, platform.machine())}, {cores} cores, {gibibytes:.0f} GiB, Linux"


def table(rows: Sequence[Row]) -> str:
    return "\n".join(
        ["| Measure | Target | Measured | Result |", "|---|---|---|---|", *map(str, rows)]
    )
