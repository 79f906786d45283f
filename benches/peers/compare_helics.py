"""Times a day of homes under a Python controller against HELICS passing their messages alone."""

import argparse
import os
import statistics
import sys
import tempfile
from pathlib import Path

from jobs import Job, interleave
from programs import DAY, HERE, ROOT, Outcome, cargo

TARGET_RATIO = 5
# A whole script, so that the start of Python counts on both sides.
OURS = """
import sys, gridwitness

class Polling(gridwitness.RampController):
    step_ns = gridwitness.SECOND

gridwitness.run("scale", set={"homes.city.count": sys.argv[1]}, controller=Polling, out="out")
"""


def main() -> None:
    """Run both in turns, and print the ratio of their medians."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, help="a release build; by default one is made")
    parser.add_argument("--homes", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    if args.homes < 1 or args.repeats < 1:
        parser.error("--homes and --repeats must be above zero")
    if args.binary and not args.binary.is_file():
        parser.error(f"there is no {args.binary}")
    binary = str((args.binary or cargo()).resolve())
    os.environ.update(GRIDWITNESS_BINARY=binary, PYTHONPATH=str(ROOT / "python"))

    python, homes = sys.executable, str(args.homes)
    alone = (binary, "run", "scale", f"--set=homes.city.count={homes}", "--out=out")
    built_in = Job("the built-in controller", alone, once=True, read=Outcome.read)
    ours = Job("a Python controller", (python, "-c", OURS, homes), read=Outcome.read)
    peer = (python, str(HERE / "helics_market.py"), f"--homes={homes}", f"--rounds={DAY}")
    theirs = Job("HELICS, messages alone", peer)
    with tempfile.TemporaryDirectory() as folder:
        interleave([built_in, ours, theirs], args.repeats, Path(folder))

    print(f"{args.homes:,} homes for a day; medians of {args.repeats}, elapsed and CPU")
    for job in (built_in, ours, theirs):
        wall_s, cpu_s = statistics.median(job.wall_s), statistics.median(job.cpu_s)
        print(f"{job.name:<26}{wall_s:8.2f} s{cpu_s:8.2f} s")
    if set(ours.results) != set(built_in.results) or ours.results[0].held != args.homes * DAY:
        raise SystemExit("the two controllers did not give the same checked day")
    ratio = statistics.median(theirs.wall_s) / statistics.median(ours.wall_s)
    print(f"gridwitness is {ratio:.1f} times as fast (target: {TARGET_RATIO})")
    if ratio < TARGET_RATIO:
        raise SystemExit("the target is missed")


if __name__ == "__main__":
    main()
