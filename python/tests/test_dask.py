"""Sweeps on two worker processes."""

import os
import shutil
import signal
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from distributed import Client, LocalCluster
from late_reply import Hasty
from pandas.testing import assert_frame_equal

import gridwitness

SCENARIOS = Path(__file__).parents[2] / "scenarios"
LOOPBACK = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        scheduler_port=0,
        dashboard_address=None,
        scheduler_kwargs=LOOPBACK,
        local_directory=tmp_path_factory.mktemp("workers"),
    )
    with cluster, Client(cluster) as client:
        yield client


@pytest.fixture
def study(tmp_path, monkeypatch):
    """A sweep whose files are named in every way, and lie in several folders."""
    root = tmp_path / "study"
    files = {
        "work/grid.sweep.toml": """
            scenario = "../town/town.toml"
            seeds = 4
            [vary]
            "market.wholesale_price.file" = ["../data/cheap.csv", "../data/dear.csv", "none.csv"]
        """,
        "town/town.toml": f"""\ufeffduration = "2h"
            homes.street.table = "../data/the street.csv"
            feeder = {{
                file = "grid/Master.dss",
                homes.street = ["end.A"],
            }}
            checks.round.diagram = '{root}/market-bid.puml'
        """,
        "town/grid/Master.dss": "new circuit.c basekv=12.47 bus1=top\nRedirect Parts\\LINES\n",
        "town/grid/parts/lines.dss": "new line.l bus1=top bus2=end length=1 units=km\n",
        "data/the street.csv": "name,floor_area\n007,150 m2\nNA,200 m2\n",
        "data/cheap.csv": "time,price\n2026-07-21 00:00,0.02\n2026-07-22 00:00,0.02\n",
        "data/dear.csv": "time,price\n2026-07-21 00:00,0.2\n2026-07-22 00:00,0.2\n",
        "market-bid.puml": (SCENARIOS / "market-bid.puml").read_text(),
        "a.map.toml": (SCENARIOS / "market-bid.map.toml").read_text(),
        "b.map.toml": (SCENARIOS / "market-bid.map.toml").read_text(),
    }
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, "utf-8")
    monkeypatch.chdir(root / "work")
    return root


def test_a_sweep_survives_the_loss_of_a_worker(client, study):
    vary = {"checks.round.mapping": [study / "a.map.toml", study / "b.map.toml"]}
    local = gridwitness.sweep("grid.sweep.toml", vary=vary)
    assert list(local.status) == ["ok"] * 16 + ["failed"] * 8
    assert local.digest.nunique() == 8

    address, pid = next(iter(client.run(os.getpid).items()))
    victim = client.cluster.scheduler.workers[address]
    with ThreadPoolExecutor() as pool:
        spread = pool.submit(gridwitness.sweep, "grid.sweep.toml", vary=vary, client=client)
        # It has rows that nobody has fetched, and cases still to run.
        while not (len(victim.has_what) > 2 and victim.processing):
            assert not spread.done(), spread.result()
            time.sleep(0.001)
        os.kill(pid, signal.SIGKILL)
        # From here on the workers have only what was shipped.
        shutil.rmtree(study)
        assert not spread.done()
        assert_frame_equal(spread.result(timeout=120), local, check_exact=True)
    assert address not in client.cluster.scheduler.workers


def test_a_controller_travels_with_the_cases(client):
    options = {
        "set": {"duration": "10min", "faults.slow_replies.from": "0s"},
        "vary": {"faults.slow_replies.by": ["1s", "45s"]},
        "controller": Hasty,
    }
    table = gridwitness.sweep("delayed-bid-response", client=client, **options)
    assert list(table.verdict) == ["held", "violated"]
    assert_frame_equal(table, gridwitness.sweep("delayed-bid-response", **options))


def test_a_net_travels_with_the_cases(client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(SCENARIOS.parent / "models/market-controller.toml", "net.toml")
    options = {"set": {"duration": "10min", "controller.model": "net.toml"}, "seeds": 2}
    table = gridwitness.sweep("market-bid", client=client, **options)
    assert list(table.verdict) == ["held", "held"]


def test_what_a_gridlabd_feeder_includes_travels_with_the_cases(
    client: Client, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.chdir(tmp_path)
    Path("grid.glm").write_text('#define PART=buses\n#include "${PART}.glm"\n')
    Path("buses.glm").write_text(
        "object node { name top; phases ABCN; bustype SWING; nominal_voltage 7200; }\n"
        "object node { name end; phases ABCN; nominal_voltage 7200; }\n"
        "object switch { phases ABCN; from top; to end; status CLOSED; }\n"
    )
    settings = {"duration": "10min", "feeder.file": "grid.glm", "feeder.homes.suburb": ["end.A"]}
    table = gridwitness.sweep(set=settings, seeds=2, client=client)
    assert list(table.status) == ["ok", "ok"]
    assert_frame_equal(table, gridwitness.sweep(set=settings, seeds=2), check_exact=True)


def test_errors_reach_the_caller(client):
    class Faulty(gridwitness.Controller):
        def on_round(self):
            raise LookupError("no tariff")

    with pytest.raises(LookupError, match="no tariff") as caught:
        gridwitness.sweep(controller=Faulty, client=client)
    assert traceback.extract_tb(caught.tb)[-1].name == "on_round"
    with pytest.raises(gridwitness.InputError, match="duraton"):
        gridwitness.sweep(vary={"duraton": ["1h"]}, client=client)
