"""Time the same day on the IEEE 123-node feeder in gridwitness and in OpenDSS.

Needs cargo, `pip install opendssdirect.py`, and GRIDWITNESS_REFERENCE set to the reference data.
Fails if the two disagree on any minute's source power, or if gridwitness misses its target.
"""

import argparse
import json
import os
import statistics
import subprocess
from pathlib import Path

from opendss_day import Day, measure

TARGET_RATIO = 3
# As a share. It leaves room for a regulator that settles on another tap within its band.
POWER_TOLERANCE = 0.001


def measure_gridwitness(reference: Path, tolerance: float, repeats: int) -> Day:
    """Build and run benches/feeder.rs."""
    settings = {
        "GRIDWITNESS_REFERENCE": str(reference.resolve()),
        "FEEDER_TOLERANCE": str(tolerance),
        "FEEDER_REPEATS": str(repeats),
    }
    bench = subprocess.run(
        ["cargo", "bench", "--quiet", "--bench", "feeder"],
        cwd=Path(__file__).resolve().parents[2],
        env=os.environ | settings,
        stdout=subprocess.PIPE,
        check=False,
    )
    if bench.returncode != 0:
        raise SystemExit("the gridwitness benchmark failed")
    figures = json.loads(bench.stdout)
    return Day(statistics.median(figures["seconds"]), figures["source_kw"], figures["taps"])


def check_agreement(ours: Day, theirs: Day) -> None:
    """Print how far apart the answers are, and stop if they are not of the same day."""
    worst = max(abs(a / b - 1) for a, b in zip(ours.source_kw, theirs.source_kw, strict=True))
    same = sum(a == b for a, b in zip(ours.taps, theirs.taps, strict=True))
    print(f"source power differs by at most {worst:.1e} of itself")
    print(f"all taps are the same in {same} of {len(theirs.taps)} minutes")
    if not worst <= POWER_TOLERANCE:
        raise SystemExit("the two did not simulate the same day")


def main() -> None:
    """Run both, one after the other, and print the ratio of their medians."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tolerance", type=float, default=1e-6, help="per unit, for both solvers")
    parser.add_argument("--repeats", type=int, default=15)
    args = parser.parse_args()
    if args.repeats < 1 or not args.tolerance > 0:
        parser.error("--repeats and --tolerance must be above zero")
    reference = Path(os.environ.get("GRIDWITNESS_REFERENCE", ""))
    if not (reference / "feeders").is_dir():
        parser.error("set GRIDWITNESS_REFERENCE to the folder that holds feeders/")

    ours = measure_gridwitness(reference, args.tolerance, args.repeats)
    theirs = measure(reference / "feeders", args.tolerance, args.repeats)
    print(f"median of {args.repeats} days at a tolerance of {args.tolerance:g} pu")
    for name, day in (("gridwitness", ours), ("OpenDSS", theirs)):
        print(f"{name:<12}{day.median_s * 1e3:8.1f} ms{sum(day.source_kw) / 60:12.2f} kWh")
    check_agreement(ours, theirs)
    ratio = theirs.median_s / ours.median_s
    print(f"gridwitness is {ratio:.1f} times as fast (target: {TARGET_RATIO})")
    if ratio < TARGET_RATIO:
        raise SystemExit("the target is missed")


if __name__ == "__main__":
    main()
