"""Protocols that a scenario declares, played by agents and fleets."""

import re
import tomllib
from pathlib import Path

import numpy as np
import pytest
import smart_charging

import gridwitness
from gridwitness import SECOND, Agent, AgentError, AgentFleet, InputError, RunError

SCENARIO = """
application = "agents"
duration = "30min"
homes.street = { count = 6, ev = { share = 1.0 } }
homes.lane.count = 2

[agents]
period = "10min"
home = "Charger"
servers = ["Hub"]
messages = ["Start", "Grant", "Stop"]
"""
SESSION = """@startuml
Charger ->> Hub : Start()
Hub ->> Charger : Grant(tx)
Charger ->> Hub : Stop(tx) where {tx == Grant.tx}
@enduml
"""
CHECKED = {"checks.session.diagram": "session.puml"}


class Idle(Agent):
    pass


class Hub(Agent):
    tx = 0

    def on_message(self, message):
        if message.kind == "Start":
            self.tx += 1
            self.send(message.sender, "Grant", tx=self.tx)


class Charger(Agent):
    def on_round(self):
        self.send("Hub", "Start")

    def on_message(self, message):
        self.tx = message.fields["tx"]
        self.set(cooling_base_degc=20 + self.tx % 7)
        self.set_timer("stop", 60 * SECOND)

    def on_timer(self, name):
        self.send("Hub", "Stop", tx=self.tx)


class Hasty(Charger):
    tx = 0

    def on_round(self):
        super().on_round()
        self.set_timer("stop", 60 * SECOND)


class Chargers(AgentFleet):
    def start(self, rows):
        self.tx = np.zeros(len(self.names), int)

    def on_round(self, rows):
        rows.send("Hub", "Start")

    def on_message(self, rows, message):
        self.tx[rows.index] = message.fields["tx"]
        rows.set(cooling_base_degc=20 + message.fields["tx"] % 7)
        rows.set_timer("stop", 60 * SECOND)

    def on_timer(self, rows, name):
        rows.send("Hub", "Stop", tx=self.tx[rows.index])


class Hubs(AgentFleet):
    tx = 0

    def on_message(self, rows, message):
        if message.kind == "Start":
            rows.send(message.sender, "Grant", tx=self.tx + 1 + np.arange(len(rows)))
            self.tx += len(rows)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("town.toml").write_text(SCENARIO)
    Path("session.puml").write_text(SESSION)


def run(charger=Charger, hub=Hub, **settings):
    agents = {"Charger": charger, "Hub": hub}
    return gridwitness.run("town.toml", agents=agents, set=settings)


def agent(**methods):
    return type("Scripted", (Agent,), methods)


def test_a_protocol_is_checked_with_no_mapping():
    result = run(**CHECKED)
    assert (result.verdict, result.summary["checks"][0]["held"]) == ("held", 24)
    assert result.summary["agents"] == {"Charger": 8, "Hub": 1}

    class Forgetful(Charger):
        def on_timer(self, name):
            self.send("Hub", "Stop", tx=self.tx + 100 * (self.name == "lane-1"))

    wrong = run(Forgetful, **CHECKED)
    assert wrong.verdict == "violated"
    assert len(wrong.violations) == 3
    assert "lane-1" in wrong.violations.to_csv()


def test_a_draft_of_the_protocol_needs_no_mapping_and_holds():
    draft = gridwitness.infer("town.toml", agents={"Charger": Charger, "Hub": Hub})
    assert (draft["files"], draft["instances"]) == (["draft.puml"], 24)
    drawn = "Charger ->> Hub : Start\nHub ->> Charger : Grant\nCharger ->> Hub : Stop\n@enduml"
    assert drawn in Path("draft.puml").read_text()
    assert run(**{"checks.draft.diagram": "draft.puml"}).verdict == "held"


def test_a_hunt_shrinks_its_finding_to_one_home_round_and_fault():
    agents = {"Charger": Hasty, "Hub": Hub}
    hunt = gridwitness.hunt("town.toml", agents=agents, set=CHECKED, runs=12, out="hunt")
    finding = hunt.summary["findings"][0]
    assert (finding["homes"], finding["rounds"], len(finding["faults"])) == (1, 1, 1)
    assert gridwitness.run(hunt.reproducers[0], agents=agents).verdict == "violated"
    agents["Charger"] = Charger
    assert gridwitness.hunt("town.toml", agents=agents, set=CHECKED, runs=12).verdict == "held"


def test_sweeps_and_comparisons_take_agents():
    agents = {"Charger": Hasty, "Hub": Hub}
    late = CHECKED | {"faults.late": {"kind": "delay", "message": "Grant", "by": "1s"}}
    vary = {"faults.late.by": ["1s", "2min"]}
    table = gridwitness.sweep("town.toml", agents=agents, set=late, vary=vary)
    assert list(table.verdict) == ["held", "violated"]
    both = gridwitness.compare("town.toml", agents=agents, set=late, seeds=3, out="both")
    delays = {it["name"]: it["detectable"] for it in both.summary["metrics"]}
    assert delays["network.latency.Grant.mean_s"]
    assert not delays["network.latency.Start.mean_s"]


def test_fleets_and_separate_participants_give_the_same_run():
    jitter = CHECKED | {"network.access.jitter": "15ms"}
    plain = run(**jitter)
    assert plain.digest != run(Idle, **jitter).digest
    apart = {"a": gridwitness.Agents({"Hub": Hub}), "b": gridwitness.Agents({"Charger": Charger})}
    others = [
        run(Chargers, **jitter),
        run(Chargers, Hubs, **jitter),
        gridwitness.run("town.toml", participants=apart, set=jitter),
    ]
    assert [(it.verdict, it.digest) for it in others] == [("held", plain.digest)] * 3


def test_fields_arrive_as_they_were_when_sent():
    fields = {"n": 2**63 - 1, "big": 2**70, "x": 1.0, "text": "é=1", "flag": True, "none": None}
    got = []

    def on_round(self):
        plan = [1, {"a": 0.5}]
        self.send("Hub", "Start", plan=plan, array=np.arange(2), **fields)
        plan.clear()
        self.send("Hub", "Stop")
        self.send("Hub", "Start", x=np.float64(0.1))

    run(agent(on_round=on_round), agent(on_message=lambda _, it: got.append(it)), duration="1s")
    own = [(it.kind, it.fields) for it in got if it.sender == "street-3"]
    whole = {"plan": [1, {"a": 0.5}], "array": [0, 1]} | fields
    assert repr(own) == repr([("Start", whole), ("Stop", {}), ("Start", {"x": 0.1})])


def test_short_timers_and_messages_to_oneself_keep_the_order_of_time():
    seen = []

    class Busy(Agent):
        def on_message(self, message):
            seen.append((self.now_ns, message.kind))
            if message.kind == "Start":
                self.set_timer("soon", 1000)
                self.set_timer("never", 2000)

        def on_timer(self, name):
            seen.append((self.now_ns, name))
            self.set_timer("never", None)
            self.send("Hub", "Stop")

    run(hub=Busy, duration="1s", **{"network.access.jitter": "5ms"})
    assert [what for _, what in seen] == ["Start", "soon", "Stop"] * 8
    times = np.array([at for at, _ in seen]).reshape(8, 3)
    assert (times - times[:, :1] == [0, 1000, 1000]).all()


def test_a_group_or_a_role_gets_one_message_for_each_other_member():
    got = []

    class Peer(Agent):
        def start(self):
            targets = {"north": ["lane", "Hub"], "street-0": ["Charger"]}
            for to in targets.get(self.name, ()):
                self.send(to, "Start")

        def on_message(self, message):
            got.append((message.sender, self.name))

    run(Peer, Peer, **{"agents.servers": {"north": "Hub", "south": "Hub"}})
    homes = [f"street-{n}" for n in range(1, 6)] + ["lane-0", "lane-1"]
    expected = [("north", it) for it in ("lane-0", "lane-1", "south")]
    assert sorted(got) == sorted(expected + [("street-0", it) for it in homes])


def test_agents_read_what_a_stepper_reads_and_their_settings_act():
    read = {}

    class Reader(Agent):
        def on_round(self):
            self.set("setpoint_degc", 18 + self.round)
            read[self.name, self.round] = self.get("air_degc"), self.get("total_load_w")
            assert (self.get("ev_charge") is None) == self.name.startswith("lane")

    agents = {"Charger": Reader, "Hub": Idle}
    with gridwitness.Simulation("town.toml", agents=agents) as stepped:
        stepped.advance(1200 * SECOND)
        values = stepped.get("air_degc", "total_load_w", "setpoint_degc")
        stepped.finish()
    assert values["setpoint_degc"] == [19] * 8
    expected = [(air, values["total_load_w"]) for air in values["air_degc"]]
    assert [read[home, 2] for home in stepped.setup.homes] == expected


def test_guards_and_properties_read_fields_and_sensors():
    Path("guarded.puml").write_text(
        SESSION.replace("Charger ->> Hub : Stop", "opt {tx > 8}\nCharger ->> Hub : Stop").replace(
            "@enduml", "end\n@enduml"
        )
    )
    checks = {
        "checks.guarded.diagram": "guarded.puml",
        "checks.warm.property": "for each home: always {air_degc < 40}",
        "checks.answered.property": "for each home: send Start leads to receive Grant within 1s",
    }
    verdicts = {
        it["name"]: (it["verdict"], it["violated"]) for it in run(**checks).summary["checks"]
    }
    assert verdicts == {"guarded": ("violated", 8), "warm": ("held", 0), "answered": ("held", 0)}


def test_a_guard_reads_any_quantity_and_refuses_a_field_of_its_name():
    Path("guarded.puml").write_text(
        "@startuml\nopt {energy_kwh < 0}\nCharger ->> Hub : Start\nend\n@enduml"
    )
    checks = {"checks.guarded.diagram": "guarded.puml"}
    plain = agent(on_round=lambda self: self.send("Hub", "Start", kind="fast", to="me"))
    assert run(plain, hub=Idle, **checks).verdict == "violated"
    ambiguous = agent(on_round=lambda self: self.send("Hub", "Start", energy_kwh=-1))
    with pytest.raises(RunError, match="a guard reads the sensor of that name"):
        run(ambiguous, hub=Idle, **checks)


def test_a_check_can_key_its_instances_by_a_field():
    Path("pair.puml").write_text(SESSION.replace("Charger ->> Hub : Start()\n", ""))
    keyed = {"checks.pair.diagram": "pair.puml", "checks.pair.instance": ["tx"]}
    report = run(**keyed).summary["checks"][0]
    assert (report["verdict"], report["held"]) == ("held", 24)


@pytest.mark.parametrize(
    ("deed", "cause"),
    [
        (lambda self: 1 / 0, "raised ZeroDivisionError"),
        (lambda self: self.send("Hub", "Strat"), "`Strat`, which is not in .* mean `Start`"),
        (lambda self: self.send("Hubb", "Start"), "to `Hubb`, which is no agent"),
        (lambda self: self.send("Hub", "Start", x={1}), "`x` = {1}"),
        (lambda self: self.send("Hub", "Start", x=float("nan")), "`x` that is not finite"),
        (lambda self: self.send("Hub", "Start", **dict.fromkeys("abcdefghijklmnopq")), "16 fields"),
        (lambda self: self.set_timer("t", -1), "after -1 ns"),
        (lambda self: self.set_timer("again", 0), "short timers"),
        (lambda self: self.get("air"), "no value `air`"),
        (lambda self: self.set(air_degc=3), "cannot be set"),
        (lambda self: self.set(setpoint_degc=300), "must be from -100 to 100"),
    ],
)
def test_an_agent_that_fails_is_named_with_the_cause(deed, cause):
    def on_round(self):
        if self.name == "street-4" and self.round == 1:
            deed(self)

    with pytest.raises(RunError, match=f"the agent `street-4` .*{cause}"):
        run(agent(on_round=on_round, on_timer=lambda self, _: deed(self)))


def test_what_an_agent_raised_is_the_cause_in_a_run_and_in_a_study():
    agents = {"Charger": Charger, "Hub": agent(on_message=lambda *_: {}["tx"])}
    for command in (gridwitness.run, gridwitness.hunt):
        with pytest.raises(AgentError, match="the agent `Hub` raised KeyError") as raised:
            command("town.toml", agents=agents)
        assert isinstance(raised.value.__cause__, KeyError)


@pytest.mark.parametrize("deed", [lambda it: it.get("load_w"), lambda it: it.set(ev_w=0)])
def test_a_server_reaches_a_home_only_by_a_message(deed):
    with pytest.raises(RunError, match="the agent `Hub` .* message"):
        run(hub=agent(on_round=deed))


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ({"agents.servers": ["Hub", "Bank"]}, "`Bank`, which nobody plays"),
        ({"agents.home": "Chargr"}, "`Charger`, which is no role"),
        ({"agents.home": {"stret": "Charger"}}, "did you mean `street`"),
        ({"agents.servers": {"lane": "Hub"}}, "also the name of a home or a group"),
        ({"agents.messages": ["Start", "Start"]}, "`Start` twice"),
        ({"checks.low.property": "always {tx < 5}"}, "`tx`, which is no sensor"),
        ({"agents.bytes.Strat": 9}, "did you mean `Start`"),
        (CHECKED | {"agents.messages": ["Start", "Stop"]}, "`Grant`, which is not in"),
    ],
)
def test_a_wrong_declaration_is_refused(settings, problem):
    with pytest.raises(InputError, match=re.escape(problem)):
        run(**settings)


def test_a_larger_message_takes_longer():
    def latency(result):
        return {kind: it["mean_s"] for kind, it in result.summary["network"]["latency"].items()}

    small, large = latency(run()), latency(run(**{"agents.bytes.Stop": 100_000}))
    assert large["Start"] == small["Start"]
    assert large["Stop"] > 2 * small["Stop"]


def test_one_lost_message_overloads_the_transformer_unless_limits_lapse():
    scenario = Path(smart_charging.__file__).with_suffix(".toml")
    agents = {"Charger": smart_charging.Charger, "Hub": smart_charging.Hub}
    assert gridwitness.run(scenario, agents=agents).verdict == "held"
    hunt = gridwitness.hunt(scenario, agents=agents, runs=20, out="hunt")
    (fault,) = tomllib.loads(hunt.reproducers[0].read_text())["faults"].values()
    assert fault["kind"] == "drop"
    agents["Charger"] = smart_charging.SafeCharger
    assert gridwitness.hunt(scenario, agents=agents, runs=20).verdict == "held"
    uncontrolled = gridwitness.run(scenario, agents={"Charger": Idle, "Hub": Idle})
    assert uncontrolled.verdict == "violated"


def test_an_agent_that_raises_in_a_hunt_says_under_which_faults():
    class Trusting(Hasty):
        def on_round(self):
            super().on_round()
            self.grants = []

        def on_message(self, message):
            self.grants.append(message.fields["tx"])

        def on_timer(self, name):
            self.send("Hub", "Stop", tx=self.grants[0])

    agents = {"Charger": Trusting, "Hub": Hub}
    with pytest.warns(RuntimeWarning, match=r"late.*the agent `.*` raised IndexError.*, line \d"):
        hunt = gridwitness.hunt("town.toml", agents=agents, set=CHECKED, runs=4)
    assert hunt.verdict != "held"


def test_shrinking_keeps_the_homes_that_an_agent_names():
    class Fond(Hub):
        def start(self):
            self.send("street-2", "Stop")

    class Deaf(Hasty):
        def on_message(self, message):
            if message.kind == "Grant":
                super().on_message(message)

    agents = {"Charger": Deaf, "Hub": Fond}
    hunt = gridwitness.hunt("town.toml", agents=agents, set=CHECKED, runs=2, out="hunt")
    assert gridwitness.run(hunt.reproducers[0], agents=agents).verdict == "violated"


def test_an_answer_is_in_the_instance_of_the_message_that_it_answers():
    def diagram(name, *arrows):
        Path(name).write_text("\n".join(["@startuml", *arrows, "@enduml"]))
        return {"checks.own.diagram": name}

    class Peer(Agent):
        def on_round(self):
            if self.name.startswith("street"):
                self.send("lane-0", "Start")

        def on_message(self, message):
            if message.kind == "Start":
                self.send(message.sender, "Grant")

    class Forwarding(Agent):
        def on_message(self, message):
            if self.name == "Hub":
                self.send("bank", "Stop", info={"plan": [self.round, "x"]})

    asking = agent(on_round=lambda self: self.send("Hub", "Start"))
    tiers = {"agents.servers": {"Hub": "Hub", "bank": "Hub"}}
    onwards = "Hub ->> Hub : Stop where {info.plan.1 == 'x'}"
    peers = diagram("peers.puml", "Charger ->> Charger : Start", "Charger ->> Charger : Grant")
    runs = [
        run(Peer, **peers),
        run(asking, Forwarding, **tiers, **diagram("a.puml", "Charger ->> Hub : Start", onwards)),
    ]
    assert [(it.verdict, it.summary["checks"][0]["held"]) for it in runs] == [
        ("held", 18),
        ("held", 24),
    ]
