"""Builds each program when it is first needed, and makes the jobs that run it."""

import hashlib
import importlib.util
import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import gridlabd_houses
from jobs import GNU_TIME, Job

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
NS3_LIBRARIES = ("-lns3-core", "-lns3-network", "-lns3-internet", "-lns3-point-to-point")
ROUND_MINUTES = 5
DAY = 288


@dataclass(frozen=True)
class Outcome:
    """What a run of gridwitness found."""

    digest: str
    events: int
    held: int
    violated: int
    # A hash of every violation, in order.
    violations: str

    @staticmethod
    def read(folder: Path) -> "Outcome":
        """Read the results and remove them, so that the next run has nothing to replace."""
        out = folder / "out"
        summary = json.loads((out / "summary.json").read_bytes())
        with (out / "violations.csv").open("rb") as file:
            violations = hashlib.file_digest(file, "sha256").hexdigest()
        shutil.rmtree(out)
        events, held, violated = (
            sum(check[key] for check in summary["checks"]) for key in ("events", "held", "violated")
        )
        return Outcome(summary["digest"], events, held, violated, violations)


def require(is_there: object, remedy: str) -> None:
    if not is_there:
        raise SystemExit(f"{remedy}, or choose other measurements with --only")


def build(*command: str | Path, remedy: str) -> bytes:
    """Run a compiler, and give what it printed."""
    require(shutil.which(command[0]), remedy)
    print("building:", *command, file=sys.stderr)
    compiler = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, check=False)
    require(compiler.returncode == 0, f"the build failed; {remedy}")
    return compiler.stdout


def cargo(*options: str | Path) -> Path:
    """Build gridwitness for release, wherever cargo is set to put it."""
    command = ("cargo", "build", "--release", "--message-format=json-render-diagnostics")
    messages = map(json.loads, build(*command, *options, remedy="install Rust").splitlines())
    return next(Path(message["executable"]) for message in messages if message.get("executable"))


@dataclass
class Programs:
    """Makes each job once, so that measurements share the runs that they have in common."""

    folder: Path
    weather: Path
    prototype_source: Path
    given_binary: Path | None
    given_bare_binary: Path | None
    jobs: dict[tuple[str, ...], Job] = field(default_factory=dict)

    @cached_property
    def binary(self) -> Path:
        return self.given_binary or cargo()

    @cached_property
    def bare_binary(self) -> Path:
        """With every site compiled away."""
        target = ROOT / "target/no-sites"
        return self.given_bare_binary or cargo("--features=no-sites", "--target-dir", target)

    @cached_property
    def prototype_binary(self) -> Path:
        binary, source = self.folder / "prototype", self.prototype_source
        require(source.is_file(), f"there is no {source}; give --prototype its source")
        build("rustc", "-O", "--edition=2021", source, "-o", binary, remedy="install Rust")
        return binary

    def add(self, job: Job) -> Job:
        known = self.jobs.setdefault(job.command, job)
        known.runs = max(known.runs, job.runs)
        known.once &= job.once
        known.weigh |= job.weigh
        require(not job.weigh or os.access(GNU_TIME, os.X_OK), "install GNU time")
        return known

    def ours(
        self,
        homes: int,
        rounds: int,
        *settings: str,
        verify: bool = True,
        threads: int = 1,
        bare: bool = False,
        violated: bool = False,
        runs: int = 1,
        once: bool = False,
        weigh: bool = False,
    ) -> Job:
        """A run of the scenario `scale`."""
        size = (f"homes.city.count={homes}", f"duration={rounds * ROUND_MINUTES}min")
        command = [str(self.bare_binary if bare else self.binary), "run", "scale", "--out=out"]
        command += [f"--threads={threads}", *(f"--set={each}" for each in size + settings)]
        command += [] if verify else ["--no-verify"]
        name = f"gridwitness, {homes:,} homes for {rounds} rounds"
        return self.add(Job(name, tuple(command), runs, once, weigh, int(violated), Outcome.read))

    def prototype(self, homes: int, rounds: int, runs: int = 1) -> Job:
        command = (str(self.prototype_binary), str(homes), str(rounds))
        return self.add(Job(f"the prototype, {homes:,} homes for {rounds} rounds", command, runs))

    def ns3(self, homes: int) -> Job:
        binary, source = self.folder / "ns3_market", HERE / "ns3_market.cc"
        remedy = "install g++ and libns3-dev"
        build("g++", "-O2", "-std=c++17", source, "-o", binary, *NS3_LIBRARIES, remedy=remedy)
        return self.add(Job("ns-3", (str(binary), str(homes), str(DAY))))

    def gridlabd(self, homes: int) -> Job:
        require(importlib.util.find_spec("gridlabd"), "run `pip install gridlabd==6.0.0`")
        require(self.weather.is_file(), f"there is no {self.weather}; give --weather a TMY3 file")
        return self.add(gridlabd_houses.day(homes, self.weather, self.folder))
