"""Time a day of one-minute power flows on any OpenDSS circuit, with its controls, in both programs.

Needs `pip install opendssdirect.py`. Every load follows one shape, and both solve to 1e-6 pu.
OpenDSS's time is its solves alone. Ours is the whole command, with reading and results.
"""

import argparse
import json
import math
import random
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

import opendssdirect as dss

MINUTES = 1440
# The one home that a scenario needs draws nothing.
SCENARIO = """\
homes.one = { count = 1, base_load = "0 W", thermostat_mode = "off" }
feeder = { file = "day.dss", populate = 0.0 }
"""


def script(master: Path) -> str:
    draws = random.Random(1)
    wave = (0.7 - 0.3 * math.cos(math.tau * (minute - 240) / MINUTES) for minute in range(MINUTES))
    shape = " ".join(f"{value + draws.uniform(-0.01, 0.01):.5f}" for value in wave)
    return (
        f'redirect "{master.resolve()}"\n'
        f"new loadshape.day npts={MINUTES} minterval=1 mult=({shape})\n"
        "batchedit load..* daily=day yearly=day status=variable\n"
    )


def start_opendss(folder: Path, steps: int) -> None:
    dss.Text.Command("clear")
    dss.Text.Command(f'redirect "{folder / "day.dss"}"')
    dss.Text.Command(f"set mode=daily stepsize=1m number={steps} controlmode=static")
    dss.Text.Command("set tolerance=1e-6 maxiterations=200 maxcontroliter=100")


def opendss_seconds(folder: Path) -> float:
    start_opendss(folder, MINUTES)
    start = time.perf_counter()
    dss.Solution.Solve()
    if not dss.Solution.Converged() or round(dss.Solution.DblHour() * 60) != MINUTES:
        raise SystemExit("OpenDSS stopped before the end of the day")
    return time.perf_counter() - start


def opendss_kwh(folder: Path) -> float:
    start_opendss(folder, 1)
    total = 0.0
    for _ in range(MINUTES):
        dss.Solution.Solve()
        total -= dss.Circuit.TotalPower()[0] / 60
    return total


def ours(binary: Path, folder: Path) -> tuple[float, float]:
    """Seconds, and the source's kilowatt-hours."""
    command = [str(binary), "run", "day.toml", "--threads=1", "--no-verify", "--json", "--out=out"]
    start = time.perf_counter()
    printed = subprocess.run(command, cwd=folder, capture_output=True, check=False)
    seconds = time.perf_counter() - start
    if printed.returncode != 0:
        raise SystemExit(printed.stderr.decode(errors="replace"))
    return seconds, json.loads(printed.stdout)["feeder"]["source_kwh"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("master", type=Path, help="such as the IEEE 8500-node feeder's Master.dss")
    parser.add_argument("--binary", type=Path, default=Path("target/release/gridwitness"))
    parser.add_argument("--repeats", type=int, default=3, choices=range(1, 100), metavar="N")
    args = parser.parse_args()
    binary = args.binary.resolve()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "day.dss").write_text(script(args.master))
        (folder / "day.toml").write_text(SCENARIO)
        runs = [(*ours(binary, folder), opendss_seconds(folder)) for _ in range(args.repeats)]
        their_kwh = opendss_kwh(folder)
    seconds, kwh, their_seconds = map(median, zip(*runs, strict=True))
    print(f"gridwitness {seconds:8.2f} s {kwh:12.1f} kWh")
    print(f"OpenDSS     {their_seconds:8.2f} s {their_kwh:12.1f} kWh")
    print(f"gridwitness is {their_seconds / seconds:.1f} times as fast")
    if not math.isclose(kwh, their_kwh, rel_tol=0.002):
        raise SystemExit("the two did not simulate the same day")


if __name__ == "__main__":
    main()
