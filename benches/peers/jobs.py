"""Commands that take turns, with the time and memory of each run."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

# A child's peak memory never reads lower than its parent's, so a small program must start it.
GNU_TIME = "/usr/bin/time"


@dataclass(eq=False)
class Job:
    """One command, and what it came to in each of its runs."""

    name: str
    command: tuple[str, ...]
    # How often it runs in each repeat. Short commands need more runs for a steady median.
    runs: int = 1
    # Run it in the first repeat only, for a figure that does not vary.
    once: bool = False
    weigh: bool = False
    status: int = 0
    # Checks what a run left in its folder, and gives its result.
    read: Callable[[Path], Any] = lambda _: None

    wall_s: list[float] = field(default_factory=list)
    cpu_s: list[float] = field(default_factory=list)
    peak_bytes: list[float] = field(default_factory=list)
    results: list[Any] = field(default_factory=list)

    def run(self, folder: Path) -> None:
        """Run it once, from start-up to exit, in `folder`."""
        scale = (GNU_TIME, "--format=%M", "--output=peak") if self.weigh else ()
        with tempfile.TemporaryFile() as log:
            start = time.perf_counter()
            child = subprocess.Popen(scale + self.command, cwd=folder, stdout=log, stderr=log)
            _, status, usage = os.wait4(child.pid, 0)
            self.wall_s.append(time.perf_counter() - start)
            child.returncode = os.waitstatus_to_exitcode(status)
            if child.returncode != self.status:
                log.seek(0)
                said = log.read()[-2000:].decode(errors="replace")
                problem = f"ended with status {child.returncode}, not {self.status}"
                raise SystemExit(f"{said}\n{self.name} {problem}")
        self.cpu_s.append(usage.ru_utime + usage.ru_stime)
        if self.weigh:
            self.peak_bytes.append(1024 * int((folder / "peak").read_text().split()[-1]))
        self.results.append(self.read(folder))


def turns(jobs: Sequence[Job], repeats: int) -> Iterator[Job]:
    """Go round the jobs, backwards every other time, so that none gains by its place."""
    lap = 0
    for repeat in range(repeats):
        for turn in range(max(job.runs for job in jobs)):
            due = [job for job in jobs if turn < job.runs and not (job.once and repeat > 0)]
            yield from reversed(due) if lap % 2 else due
            lap += 1


def interleave(jobs: Sequence[Job], repeats: int, folder: Path) -> None:
    """Run everything, one command at a time."""
    order = list(turns(jobs, repeats))
    for number, job in enumerate(order, start=1):
        if sys.stderr.isatty():
            print(f"\r\033[K{number}/{len(order)} {job.name}", end="", file=sys.stderr, flush=True)
        job.run(folder)
    if sys.stderr.isatty():
        print("\r\033[K", end="", file=sys.stderr)
