"""Our homes in a mosaik world."""

import json
import time
from contextlib import suppress
from pathlib import Path

import mosaik
import mosaik_api_v3
import pytest

import gridwitness

SETTINGS = {"duration": "30min", "start": "2026-07-21T14:00:00", "homes.suburb.count": 3}
SIMULATORS = {
    "Homes": {"python": "gridwitness.mosaik:Simulator"},
    "Desk": {"python": f"{__name__}:Desk"},
    "Faulty": {"python": f"{__name__}:Faulty"},
    "Process": {"cmd": "%(python)s -m gridwitness.mosaik %(addr)s", "auto_terminate": False},
}


class Desk(mosaik_api_v3.Simulator):
    """Notes all that it is sent, each minute, and offers a low setpoint."""

    def __init__(self):
        model = {"public": True, "params": [], "attrs": ["setpoint"], "any_inputs": True}
        super().__init__({"models": {"Desk": model}})

    def init(self, sid, time_resolution, notes):
        self.notes = notes
        return self.meta

    def create(self, num, model):
        return [{"eid": "desk", "type": model}]

    def step(self, time, inputs, max_advance):
        self.notes[time] = inputs.get("desk")
        return time + 60

    def get_data(self, outputs):
        return {"desk": {"setpoint": 12.0}}


class Faulty(Desk):
    """Fails in its step at the time `notes["fails_at"]`."""

    def step(self, time: int, inputs: object, max_advance: int) -> int:
        if time == self.notes["fails_at"]:
            raise ZeroDivisionError
        return time + 60


def simulate(until=1800, chill=False, **options):
    notes, results = {}, []
    with mosaik.World(SIMULATORS, skip_greetings=True) as world:
        town = world.start(
            "Homes", "ours", set=SETTINGS, on_finish=results.append, **options
        ).Town()
        desk = world.start("Desk", notes=notes).Desk()
        world.connect(town, desk, "total_load_w", "total_kwh")
        for home in town.children:
            world.connect(home, desk, "load_w", "air_degc")
        if chill:
            source = world.start("Desk", notes={}).Desk()
            world.connect(source, town.children[0], ("setpoint", "cooling_base_degc"))
        world.run(until, print_progress=False)
    return notes, results[0]


def test_a_world_steps_our_homes_and_reads_their_load():
    notes, run = simulate(controller=gridwitness.RampController)
    assert list(notes) == list(range(0, 1800, 60))
    for note in notes.values():
        assert list(note["load_w"]) == [f"ours.suburb-{index}" for index in range(3)]
        assert sum(note["load_w"].values()) == pytest.approx(note["total_load_w"]["ours.Town"])
    assert len({note["total_load_w"]["ours.Town"] for note in notes.values()}) > 1
    alone = gridwitness.run(set=SETTINGS)
    assert (run.verdict, run.digest) == ("held", alone.digest)
    metered_kwh = alone.load.total_kw[:5].sum() / 12
    assert notes[1500]["total_kwh"]["ours.Town"] == pytest.approx(metered_kwh)


def test_a_world_sets_a_thermostat():
    plain, chilled = (simulate(chill=chill)[0][1740]["air_degc"] for chill in (False, True))
    assert chilled["ours.suburb-0"] < plain["ours.suburb-0"] - 0.5


def test_a_world_cannot_outlast_the_scenario():
    with pytest.raises(Exception, match="outlasted the scenario's 1800 s"):
        simulate(until=2000)


@pytest.mark.parametrize(
    ("homes", "fails_at"),
    [
        ("Homes", 0),
        ("Homes", 600),
        ("Homes", 1140),
        ("Homes", None),
        ("Process", 600),
        ("Process", None),
    ],
)
def test_only_a_world_that_reaches_its_end_has_a_verdict(
    homes: str, fails_at: int | None, tmp_path: Path
) -> None:
    results: list[gridwitness.Run] = []
    options = {"on_finish": results.append} if homes == "Homes" else {}
    config = {"addr": ("127.0.0.1", 0)}
    with mosaik.World(SIMULATORS, config, skip_greetings=True) as world:
        town = world.start(homes, set=SETTINGS, out=str(tmp_path), **options).Town()
        faulty = world.start("Faulty", notes={"fails_at": fails_at}).Desk()
        world.connect(town, faulty, "total_load_w")
        with suppress(ZeroDivisionError):
            world.run(1200, print_progress=False)

    whole, partial = tmp_path / "summary.json", tmp_path / "partial/partial.json"
    # mosaik does not wait for a process to end.
    deadline = time.monotonic() + 60
    while not (whole.exists() or partial.exists()) and time.monotonic() < deadline:
        time.sleep(0.01)
    if fails_at is None:
        assert json.loads(whole.read_text())["verdict"] == "held"
        assert len(results) == len(options)
    else:
        assert json.loads(partial.read_text())["verdict"] != "held"
        assert not results and not whole.exists()
