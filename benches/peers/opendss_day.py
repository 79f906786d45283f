"""Time a day of one-minute power flows on the IEEE 123-node feeder in OpenDSS.

The whole day is one call into the engine, so no Python runs while the clock does. Reading the
feeder is not timed, and no monitor or meter is attached.
"""

import csv
import statistics
import time
from dataclasses import dataclass
from pathlib import Path

import opendssdirect as dss


@dataclass(frozen=True)
class Day:
    """How long one solver takes over the day, and what it finds in each minute."""

    median_s: float
    source_kw: list[float]
    taps: list[list[int]]


def load(feeders: Path, multipliers: list[str], tolerance: float, steps_per_call: int) -> None:
    """Read the feeder afresh, with its taps at neutral and the day's shape on every load."""
    master = feeders.resolve() / "opendss" / "123Bus" / "IEEE123Master.dss"
    dss.Text.Command(f'redirect "{master}"')
    shape = " ".join(multipliers)
    dss.Text.Command(f"new loadshape.day npts={len(multipliers)} minterval=1 mult=({shape})")
    dss.Text.Command("batchedit load..* daily=day")
    dss.Text.Command(f"set mode=daily stepsize=1m number={steps_per_call} controlmode=static")
    dss.Text.Command(f"set tolerance={tolerance} maxiterations=200 maxcontroliter=100")


def solve() -> None:
    """Run the next steps, which must converge."""
    dss.Solution.Solve()
    if not dss.Solution.Converged():
        raise SystemExit(f"OpenDSS did not converge at hour {dss.Solution.DblHour():.2f}")


def measure(feeders: Path, tolerance: float, repeats: int) -> Day:
    """Time the day `repeats` times, then step through it untimed to record its answers."""
    with (feeders / "expected" / "ieee123_daily.csv").open(newline="") as file:
        multipliers = [row["load_multiplier"] for row in csv.DictReader(file)]

    seconds = []
    for _ in range(repeats):
        load(feeders, multipliers, tolerance, len(multipliers))
        start = time.perf_counter()
        solve()
        seconds.append(time.perf_counter() - start)
        if round(dss.Solution.DblHour() * 60) != len(multipliers):
            raise SystemExit("OpenDSS stopped before the end of the day")

    load(feeders, multipliers, tolerance, 1)
    source_kw, taps = [], []
    for _ in multipliers:
        solve()
        source_kw.append(-dss.Circuit.TotalPower()[0])
        taps.append([regulator.TapNumber() for regulator in dss.RegControls])
    return Day(statistics.median(seconds), source_kw, taps)
