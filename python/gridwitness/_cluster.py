"""A sweep on Dask: a task for each case, each with all that it needs."""

import copy
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import pandas as pd
from distributed import Client, get_worker

from . import _tables
from ._command import Cast, binary, execute
from .errors import RunError


# Not a dataclass, since Dask would take that apart to look for tasks inside.
class Job:
    """A sweep, ready to travel."""

    def __init__(self, scenario: str, words: list[str], players: Cast, inputs: bytes) -> None:
        self.arguments = [*words, "--", scenario]
        self.players = players
        self.inputs = inputs
        self.version = _version()


def spread(client: Client, scenario: str, words: list[str], players: Cast) -> pd.DataFrame:
    with tempfile.TemporaryDirectory(prefix="gridwitness-") as folder:
        saved = Path(folder, "inputs.json")
        # Bad input is found here, with its place in the user's own files.
        listing = ["--list", f"--save-inputs={saved}", *words, "--", scenario]
        cases = execute("sweep", listing)["cases"]
        inputs = saved.read_bytes()
    # The scheduler can repeat a task when its worker dies, but scattered data would be lost.
    dask: Any = client
    job = dask.submit(copy.copy, Job(scenario, words, players, inputs), pure=False)
    futures = dask.map(run_case, [case["case"] for case in cases], job=job, pure=False)
    try:
        rows = dask.gather(futures)
    finally:
        dask.cancel([*futures, job])
    return _tables.frame(_tables.sweep_table(rows), list(cases[0]["values"]))


def run_case(case: int, job: Job) -> dict[str, Any]:
    if (version := _version()) != job.version:
        raise RunError(f"a worker has {version}, but the sweep began with {job.version}")
    # Dask clears this folder away, even after a worker that was killed.
    with tempfile.TemporaryDirectory(dir=get_worker().local_directory) as folder:
        saved = Path(folder, "inputs.json")
        saved.write_bytes(job.inputs)
        arguments = [f"--case={case}", f"--inputs={saved}", *job.arguments]
        # A worker's threads share the job, and must not share a participant.
        return execute("sweep", arguments, copy.deepcopy(job.players))


def _version() -> str:
    return subprocess.check_output([binary(), "--version"], text=True).strip()
