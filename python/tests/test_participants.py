"""Controllers, auctions and steppers in Python."""

import subprocess
import traceback
from pathlib import Path

import numpy as np
import pytest
from late_reply import Hasty, Patient
from pandas.testing import assert_frame_equal

import gridwitness
from gridwitness import SECOND, Clearing, RampController

SHORT = {"duration": "30min", "start": "2026-07-21T14:00:00", "homes.suburb.count": 8}
LATE = {"faults.late": {"kind": "delay", "message": "BidRsp", "by": "45s"}}
HEATED = {
    "homes.suburb.heating": "heat_pump",
    "homes.suburb.heating_setpoint": "99 degF",
    "homes.suburb.setpoint": "115 degF",
}
SCARCE = {
    "duration": "3h",
    "market.statistics_window": "30min",
    "market.supply": [{"price": 0.05, "per_home": "2.4 kW"}],
}
LOSSY = {"network.access.loss": 0.3}


class Polling(RampController):
    step_ns = SECOND


class FixedPrice(gridwitness.Auction):
    def clear(self, book):
        wanted = sum(bid.quantity_w for bid in book.bids if bid.price >= 0.08)
        return Clearing(0.08, book.unresponsive_w + wanted)


@pytest.fixture(autouse=True)
def no_process_is_left(monkeypatch):
    started = []

    class Noted(subprocess.Popen):
        def __init__(self, *arguments, **options):
            super().__init__(*arguments, **options)
            started.append(self)

    monkeypatch.setattr(subprocess, "Popen", Noted)
    yield
    assert [process.args for process in started if process.returncode is None] == []


def assert_same(ours, built_in):
    assert_frame_equal(ours.clearings, built_in.clearings, check_exact=True)
    assert_frame_equal(ours.checks, built_in.checks)
    assert ours.verdict == built_in.verdict


@pytest.mark.parametrize("scenario", ["market-bid", "delayed-bid-response", "dropped-reply"])
def test_the_port_gives_the_same_day(scenario):
    assert_same(gridwitness.run(scenario, controller=Polling), gridwitness.run(scenario))


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"market.reply": "broadcast"},
        HEATED,
        SCARCE,
        SCARCE | {"controller.predictive_bidding": False, "homes.suburb.min_cycle_time": "8min"},
        {"start": "2026-01-15T04:00:00", "homes.suburb.heating": "heat_pump"},
        {"controller.dispatch": "setpoint"},
        SCARCE | {"controller.dispatch": "setpoint", "controller.predictive_bidding": True},
        LATE | {"controller.on_timeout": "rebid"},
        LATE | {"controller.on_timeout": "resend"},
        LOSSY | {"controller.on_timeout": "retry", "controller.attempts": 2},
        LOSSY | {"controller.on_timeout": "retry", "controller.without_reply": "base"},
        LOSSY | {"controller.without_reply": "base"},
    ],
    ids=str,
)
def test_without_a_step_the_port_gives_the_same_digest(settings):
    ours = gridwitness.run(set=SHORT | settings, controller=RampController)
    built_in = gridwitness.run(set=SHORT | settings)
    assert_same(ours, built_in)
    assert ours.digest == built_in.digest


def test_independent_homes_need_few_exchanges_for_the_same_digest():
    def run(is_independent):
        frames = set()

        class Counting(RampController):
            independent = is_independent

            def on_reply(self, reply):
                frames.add(self._fleet.time_ns)
                super().on_reply(reply)

        settings = SHORT | {"homes.suburb.count": 200}
        return gridwitness.run(set=settings, controller=Counting).digest, len(frames)

    (digest, exchanges), (digest_in_step, exchanges_in_step) = run(True), run(False)
    assert digest == digest_in_step
    assert exchanges < exchanges_in_step / 10


def test_an_independent_home_cannot_act_for_another():
    class Meddling(RampController):
        def on_reply(self, reply):
            self._fleet.controllers[0].set_setpoint(24)

    with pytest.raises(gridwitness.RunError, match="set `independent` to false"):
        gridwitness.run(set=SHORT, controller=Meddling)
    Meddling.independent = False
    assert gridwitness.run(set=SHORT, controller=Meddling, verify=False).digest


def test_hunt_finds_the_examples_bug():
    hunt = gridwitness.hunt(set=SHORT, controller=Hasty, runs=20)
    assert list(hunt.findings.observed) == ["send Bid"]
    assert list(hunt.findings.needs) == ["added_faults"]
    assert gridwitness.run(hunt.reproducers[0], controller=Hasty).verdict == "violated"
    assert gridwitness.run(hunt.reproducers[0], controller=Patient).verdict == "held"


def test_the_fixed_example_holds():
    hunt = gridwitness.hunt(set=SHORT, controller=Patient)
    assert hunt.verdict == "held"
    assert hunt.findings.empty


def test_a_sweep_takes_a_controller():
    vary = {"faults.late.by": ["1s", "45s"]}
    table = gridwitness.sweep(set=SHORT | LATE, vary=vary, controller=Hasty)
    assert list(table.verdict) == ["held", "violated"]


def test_a_sweep_with_a_controller_replaces_no_other_sweep(tmp_path: Path) -> None:
    gridwitness.sweep(set=SHORT, seeds=2, out=tmp_path)
    table = (tmp_path / "sweep.csv").read_bytes()
    with pytest.raises(gridwitness.InputError, match="holds a sweep"):
        gridwitness.sweep(set=SHORT, controller=Hasty, out=tmp_path)
    assert (tmp_path / "sweep.csv").read_bytes() == table


def test_a_sweep_with_another_controller_runs_again_and_keeps_the_first(tmp_path: Path) -> None:
    first = gridwitness.sweep(set=SHORT | LATE, controller=Hasty, out=tmp_path)
    table = (tmp_path / "sweep.csv").read_bytes()
    second = gridwitness.sweep(set=SHORT | LATE, controller=Patient, out=tmp_path)
    assert [first.verdict[0], second.verdict[0]] == ["violated", "held"]
    assert Path(second.attrs["earlier_result"], "sweep.csv").read_bytes() == table


def test_an_auction_s_awards_decide_which_units_run():
    class FirstOnly(FixedPrice):
        def award(self, bid, clearing):
            return bid.quantity_w if bid.home == 0 else 0.0

    settings = SHORT | {"duration": "5min", "record.homes": True}
    homes = gridwitness.run(set=settings, participants={"market": FirstOnly()}).tables["homes"]
    assert list(homes.home[homes.hvac_kw > 1]) == ["suburb-0"]


def test_a_fleet_answers_in_arrays():
    class Flat(gridwitness.Fleet):
        def react(self, time_ns, inputs):
            (batch,) = inputs
            shared = {"home": np.array(batch["home"]), "round": batch["round"]}
            if batch["kind"] == "reply":
                return {"setpoints": shared | {"setpoint_degc": 20}}
            return {"bids": shared | {"price": 1, "quantity_w": np.array(batch["demand_w"])}}

    run = gridwitness.run(set=SHORT | {"record.homes": True}, controller=Flat())
    assert run.verdict == "held"
    assert set(run.tables["homes"].setpoint_degc) == {20}


@pytest.mark.parametrize(
    "settings", [{}, {"market.reply": "broadcast"}, LATE | {"faults.late.message": "Bid"}], ids=str
)
def test_an_auction_clears_a_python_controllers_bids(settings):
    others = {"market": FixedPrice()}
    run = gridwitness.run(set=SHORT | settings, controller=Polling, participants=others)
    assert run.verdict == "held"
    assert list(run.clearings.price) == [0.08] * 6


def test_a_stepper_reads_and_sets():
    class Chill(gridwitness.Stepper):
        def drive(self, run):
            run.advance(20 * SECOND)
            run.set(homes=["suburb-1"], setpoint_degc=10)
            run.advance(30 * SECOND)
            self.seen = run.get("setpoint_degc", "running", "total_load_w", "load_w")

    gridwitness.run(set=SHORT, participants={"chill": (chill := Chill())})
    assert (chill.seen["setpoint_degc"][1], chill.seen["running"][1]) == (10, 1)
    assert chill.seen["total_load_w"] == pytest.approx(sum(chill.seen["load_w"]))


def test_a_controller_reads_and_commands_a_battery():
    class Trader(RampController):
        reads = ("battery_charge",)

        def on_round(self):
            super().on_round()
            self.command("battery", 2000 if self.get("battery_charge") < 0.51 else 0)

    battery = {"initial_charge": 0.5}
    settings = {"duration": "20min", "homes.suburb.count": 2, "homes.suburb.battery": battery}
    run = gridwitness.run(set=settings, controller=Trader)
    assert (run.verdict, list(run.load.battery_kw)) == ("held", [4, 0, 0, 0])


def test_a_stepper_commands_a_battery_and_hands_it_back():
    settings = {"duration": "20min", "homes.suburb.count": 1, "homes.suburb.battery.power": "5 kW"}
    with gridwitness.Simulation(set=settings) as run:
        run.advance(20 * SECOND)
        run.set(battery_w=-1234)
        run.advance(400 * SECOND)
        assert run.get("battery_w")["battery_w"] == [-1234]
        run.set(battery_commanded=0)
        run.advance(700 * SECOND)
        assert run.get("battery_w")["battery_w"] != [-1234]


def test_stepping_changes_nothing():
    with gridwitness.Simulation(set=SHORT, controller=RampController) as run:
        assert run.advance(100 * SECOND) == 100 * SECOND
        assert run.finish().digest == gridwitness.run(set=SHORT).digest
        with pytest.raises(gridwitness.RunError, match="is over"):
            run.get("price")


def test_a_simulation_reports_what_it_cannot_do():
    with pytest.raises(gridwitness.InputError, match="duraton"):
        gridwitness.Simulation(set={"duraton": "1h"})
    with pytest.raises(gridwitness.RunError, match="lod_w"), gridwitness.Simulation() as run:
        run.set(lod_w=1)
    with gridwitness.Simulation() as abandoned:
        abandoned.advance(SECOND)


class Faulty(RampController):
    def on_round(self):
        self.bid(1 / (2 - self.round), 0)


class Closed(gridwitness.Auction):
    def clear(self, book):
        return Clearing(1 / 0, 0)


@pytest.mark.parametrize("command", [gridwitness.run, gridwitness.hunt, gridwitness.sweep])
@pytest.mark.parametrize(
    ("players", "function"),
    [
        ({"controller": Faulty}, "on_round"),
        ({"controller": Polling, "participants": {"market": Closed()}}, "clear"),
    ],
)
def test_an_exception_reaches_the_caller(command, players, function):
    with pytest.raises(ZeroDivisionError, match="in the gridwitness participant") as caught:
        command(set=SHORT, **players)
    assert traceback.extract_tb(caught.tb)[-1].name == function


def test_an_interrupt_ends_the_run():
    class Interrupted(RampController):
        def on_round(self):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        gridwitness.run(controller=Interrupted)


def test_an_impossible_action_fails_with_the_results_so_far():
    class Furnace(RampController):
        def on_reply(self, reply):
            self.set_setpoint(1000 if self.round == 2 else 22)

    with pytest.raises(gridwitness.RunError, match="`controller`") as caught:
        gridwitness.run(set=SHORT, controller=Furnace)
    assert caught.value.results.summary["cause"] == "invalid"
    assert list(caught.value.results.clearings["round"]) == [0, 1]


def test_a_class_is_told_from_an_instance():
    for wrong in (RampController(), FixedPrice):
        with pytest.raises(TypeError, match="cannot take part"):
            gridwitness.run(controller=wrong)


def test_joining_a_command_that_was_started_elsewhere(tmp_path):
    words = ["sweep", "--seeds=2", "--set=duration=10min", "--set=participants.mine.step=1s"]
    # The second time, the finished cases say nothing of the controller that joins.
    for _ in range(2):
        with subprocess.Popen(
            [gridwitness.binary(), *words], cwd=tmp_path, stderr=subprocess.PIPE
        ) as process:
            address = next(line for line in process.stderr if line.startswith(b"listening"))
            assert gridwitness.join(int(address.rpartition(b":")[2]), RampController, "mine") == 2
        assert process.returncode == 0
    assert (tmp_path / "results/market-bid-sweep/earlier-1/sweep.csv").is_file()


def test_a_controller_reads_the_catalogue_and_changes_nothing():
    seen = []

    class Reading(RampController):
        reads = ("voltage_pu", "bill", "substation_loading")

        def on_round(self):
            seen.append([self.get(name) for name in self.reads])
            super().on_round()

    short = {"duration": "30min"}
    run = gridwitness.run("small-town", set=short, controller=Reading)
    assert run.digest == gridwitness.run("small-town", set=short).digest
    voltage, bill, loading = seen[-1]
    assert 0.9 < voltage < 1.1
    assert 0 < bill < run.bills["bill"].max()
    assert 0 < loading < 1.5


def test_any_application_can_be_stepped_and_a_wrong_name_ends_nothing():
    with gridwitness.Simulation("load-control", set={"duration": "1h"}) as run:
        run.advance(1000 * SECOND)
        with pytest.raises(gridwitness.InputError, match="did you mean `air_degc`"):
            run.get("air_degk")
        run.set(cooling_base_degc=30)
        assert set(run.get("cooling_base_degc")["cooling_base_degc"]) == {30}
        results = run.finish()
    assert results.verdict == "held"
    assert len(results.tables["commands"]) == 4
