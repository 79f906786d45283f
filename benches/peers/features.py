"""Times each feature of a run against the plain one, at two sizes, from the shell and from Python.

A cost is elapsed time for each packet sent, over the plain run's through the same interface.
"""

import argparse
import json
import math
import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import figures
from jobs import Job, interleave
from programs import ROOT, ROUND_MINUTES, cargo

# Homes, and rounds from midnight. Both begin as many rounds of a home.
SIZES = {1_000: 480, 10_000: 48}
# It notes how long the call took, since pandas alone takes longer to import than a run.
SCRIPT = """
import sys, time, pathlib, pandas, gridwitness

class Polling(gridwitness.RampController):
    step_ns = gridwitness.SECOND

controller = {"": None, "exact": gridwitness.RampController, "polling": Polling}[sys.argv[2]]
start = time.perf_counter()
gridwitness.run(sys.argv[1], controller=controller, threads=1, out="out")
pathlib.Path("seconds").write_text(str(time.perf_counter() - start))
"""


@dataclass(frozen=True)
class Feature:
    name: str
    # What it adds to the scenario, for so many homes.
    keys: Callable[[int], str] = lambda _: ""
    status: int = 0
    # A controller of `SCRIPT`, which only Python can run.
    controller: str = ""


def fixed(name: str, keys: str, status: int = 0) -> Feature:
    return Feature(name, lambda _: keys, status)


def on_every_tenth_home(fault: str) -> Callable[[int], str]:
    return lambda homes: "\n".join(
        f"faults.f{home} = {{ {fault.format(f'city-{home}')} }}" for home in range(0, homes, 10)
    )


def mesh(homes: int) -> str:
    """A square grid with a node for every ten homes, and the routers spread over it."""
    side, routers = math.isqrt(homes // 10 - 1) + 1, homes // 50
    nodes = [f"n{place}" for place in range(side * side)]
    pairs = [(nodes[at], nodes[at + 1]) for at in range(len(nodes)) if (at + 1) % side]
    pairs += zip(nodes, nodes[side:], strict=False)
    pairs += [(f"router-{at}", nodes[at * len(nodes) // routers]) for at in range(routers)]
    links = (f"network.links.l{at}.between = {json.dumps(ends)}" for at, ends in enumerate(pairs))
    server = f"network.attach.auction.node = '{nodes[len(nodes) // 2]}'"
    return "\n".join([f"network.nodes = {json.dumps(nodes)}", server, *links])


def cells(preset: str) -> Feature:
    keys = f"network.attach.city.preset = '{preset}'\nnetwork.transport = 'reliable'\n"
    keys += "network.retransmit.timeout = '10s'\nmarket.bid_window = '2min'"
    return fixed(f"`{preset}` cells, reliable transport", keys)


FEATURES = [
    Feature("Plain"),
    fixed("Broadcast replies", "market.reply = 'broadcast'"),
    *(
        fixed(f"Background traffic at {load}", f"network.access.background.load = {load}")
        for load in (0.5, 0.8, 0.95)
    ),
    Feature(
        "A fault on every tenth home",
        on_every_tenth_home("kind = 'delay', by = '1s', homes = ['{}']"),
    ),
    Feature(
        "An outage for every tenth home",
        on_every_tenth_home("kind = 'outage', link = '{}', from = '1h', until = '2h'"),
        status=1,
    ),
    fixed(
        "Retries, with 1% lost", "network.access.loss = 0.01\ncontroller.on_timeout = 'retry'", 1
    ),
    fixed(
        "Every round violated",
        "controller.on_timeout = 'rebid'\ncontroller.response_timeout = '1s'",
        status=1,
    ),
    Feature("A mesh, with a node for ten homes", mesh),
    fixed("Reliable transport", "network.transport = 'reliable'"),
    cells("rf-mesh"),
    cells("nb-iot"),
    fixed(
        "A property for each home and round",
        "checks.p.property = 'for each home, round: send Bid leads to receive BidRsp within 2min'",
    ),
    fixed(
        "A property of temperatures", "checks.p.property = 'for each home: always {air_degc < 40}'"
    ),
    fixed(
        "All four devices",
        "homes.city.water_heater = {}\nhomes.city.ev = {}\nhomes.city.pv = {}\nhomes.city.battery = {}",
    ),
    fixed("`record.events`", "record.events = true"),
    fixed("`record.homes`", "record.homes = true"),
    fixed("`record.bids`", "record.bids = true"),
    fixed("`record.links`", "record.links = true"),
    Feature("A Python controller, polled once a second", controller="polling"),
    Feature("A Python controller, exact", controller="exact"),
]


def packets(folder: Path) -> int:
    """How many a run sent. It removes the results, so that the next run has nothing to replace."""
    network = json.loads((folder / "out/summary.json").read_bytes())["network"]
    shutil.rmtree(folder / "out")
    repairs = network.get("reliable") or {}
    extra = repairs.get("retransmissions", 0) + repairs.get("acknowledgements", 0)
    return int(network["sent"] + extra)


def jobs_of(feature: Feature, homes: int, binary: str, folder: Path) -> list[Job | None]:
    """From the shell, and from Python."""
    path = folder / f"{FEATURES.index(feature)}-{homes}.toml"
    size = f"duration = '{SIZES[homes] * ROUND_MINUTES}min'\nhomes.city.count = {homes}"
    path.write_text(f"{size}\n{feature.keys(homes)}\n")
    name = f"{feature.name}, {homes:,} homes"

    def timed_call(folder: Path) -> tuple[float, int]:
        return float((folder / "seconds").read_text()), packets(folder)

    command = (binary, "run", str(path), "--threads=1", "--out=out")
    shell = Job(name, command, status=feature.status, read=lambda it: (None, packets(it)))
    script = (sys.executable, "-c", SCRIPT, str(path), feature.controller)
    return [None if feature.controller else shell, Job(name, script, read=timed_call)]


def seconds_a_packet(job: Job) -> float:
    runs = zip(job.wall_s, job.results, strict=True)
    return float(median((own or whole) / sent for whole, (own, sent) in runs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, help="a release build; by default one is made")
    parser.add_argument(
        "--only", default="", metavar="TEXT", help="features with this in their name"
    )
    parser.add_argument("--repeats", type=int, default=3, metavar="N")
    args = parser.parse_args()
    if args.repeats < 1:
        parser.error("--repeats must be at least 1")
    binary = str((args.binary or cargo()).resolve())
    os.environ.update(GRIDWITNESS_BINARY=binary, PYTHONPATH=str(ROOT / "python"))

    chosen = FEATURES[:1] + [it for it in FEATURES[1:] if args.only.lower() in it.name.lower()]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rows = [[job for n in SIZES for job in jobs_of(it, n, binary, folder)] for it in chosen]
        interleave([job for row in rows for job in row if job], args.repeats, folder)

    plain = [seconds_a_packet(job) for job in rows[0] if job]
    print(f"{figures.hardware()}. Medians of {args.repeats}, from one interleaved run.\n")
    columns = [f"{homes:,} homes, {by}" for homes in SIZES for by in ("shell", "Python")]
    print(f"| Feature | {' | '.join(columns)} |\n{'|---' * (1 + len(columns))}|")
    print(f"| Plain | {' | '.join(f'{1e9 * cost:.0f} ns' for cost in plain)} |")
    for feature, row in zip(chosen[1:], rows[1:], strict=True):
        pairs = zip(row, plain, strict=True)
        cells = (f"{seconds_a_packet(job) / base:.1f}" if job else "" for job, base in pairs)
        print(f"| {feature.name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
