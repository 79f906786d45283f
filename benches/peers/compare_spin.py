"""Time the search of the dining philosophers in gridwitness and in Spin, and weigh its memory.

Needs cargo, spin, gcc and GNU time. Spin searches breadth-first without reduction, and the time to
compile its verifier is left out. Fails if the two count other states or edges than the net has, or
if gridwitness misses a target.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from statistics import median

from jobs import GNU_TIME, Job, interleave
from programs import HERE, cargo

TARGET_SPEED = 3
TARGET_MEMORY = 0.25
MIB = 2**20


def ours(binary: Path, seats: int) -> Job:
    def counts(folder: Path) -> tuple[int, int]:
        found = json.loads((folder / "out/findings.json").read_bytes())
        shutil.rmtree(folder / "out")
        return found["states"], found["edges"]

    command = (str(binary), "model", "check", "philosophers", f"--set=constants.n={seats}")
    # The status is 1 because the philosophers can deadlock.
    return Job("gridwitness", (*command, "--out=out"), weigh=True, status=1, read=counts)


def spin(model: Path, seats: int, folder: Path) -> Job:
    def counts(folder: Path) -> tuple[int, int]:
        said = (folder / "said").read_text()
        states, transitions = (
            int(float(re.findall(rf"(\S+) {words}", said)[0]))
            for words in ("states, stored", "transitions")
        )
        # Spin counts the way into the first state.
        return states, transitions - 1

    verifier = folder / f"pan{seats}"
    for step in (
        ("spin", f"-DN={seats}", "-a", str(model)),
        ("gcc", "-O2", "-w", "-DNOREDUCE", "-DSAFETY", "-DBFS", "-o", str(verifier), "pan.c"),
    ):
        subprocess.run(step, cwd=folder, stdout=subprocess.DEVNULL, check=True)
    # -E goes on past deadlocks. The table gets two to four slots for each state.
    command = f'exec "$0" -E -w{(3**seats).bit_length() + 1} > said'
    return Job("Spin", ("sh", "-c", command, str(verifier)), weigh=True, read=counts)


def compare(seats: int, jobs: tuple[Job, Job]) -> bool:
    """Print one row of the table, and tell whether it meets the targets."""
    expected = (3**seats, 7 * seats * 3 ** (seats - 2))
    for job in jobs:
        if set(job.results) != {expected}:
            raise SystemExit(f"{job.name} counted {job.results[0]}, not {expected}")
    our_s, their_s = (median(job.wall_s) for job in jobs)
    our_mib, their_mib = (median(job.peak_bytes) / MIB for job in jobs)
    speed, memory = their_s / our_s, our_mib / their_mib
    print(
        f"| {seats} | {expected[0]:,} | {our_s:.2f} s, {our_mib:.0f} MiB "
        f"| {their_s:.2f} s, {their_mib:.0f} MiB | {speed:.1f} | {memory:.2f} |"
    )
    return speed >= TARGET_SPEED and memory <= TARGET_MEMORY


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, help="a release build of gridwitness")
    parser.add_argument("--promela", type=Path, default=HERE / "philosophers.pml")
    parser.add_argument("--seats", type=int, nargs="+", default=[12, 14])
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    if min(options.seats) < 2 or options.repeats < 1:
        parser.error("give at least two seats and one repeat")
    if not options.promela.is_file():
        parser.error(f"there is no {options.promela}")
    if not (shutil.which("spin") and shutil.which("gcc") and os.access(GNU_TIME, os.X_OK)):
        raise SystemExit("install spin, gcc and GNU time")
    binary = (options.binary or cargo()).resolve()

    print("| Philosophers | States | gridwitness | Spin | Times as fast | Share of the memory |")
    print("|---|---|---|---|---|---|")
    met = True
    with tempfile.TemporaryDirectory() as name:
        for seats in options.seats:
            jobs = ours(binary, seats), spin(options.promela.resolve(), seats, Path(name))
            interleave(jobs, options.repeats, Path(name))
            met &= compare(seats, jobs)
    if not met:
        raise SystemExit(f"missed: {TARGET_SPEED} times as fast in {TARGET_MEMORY} of the memory")


if __name__ == "__main__":
    main()
