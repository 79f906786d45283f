"""Our homes in a mosaik world."""

import mosaik
import mosaik_api_v3
import pytest

import gridwitness

SETTINGS = {"duration": "30min", "start": "2026-07-21T14:00:00", "homes.suburb.count": 3}
SIMULATORS = {
    "Homes": {"python": "gridwitness.mosaik:Simulator"},
    "Desk": {"python": f"{__name__}:Desk"},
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
