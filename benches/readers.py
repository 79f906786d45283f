"""How each reader's time and memory grow from a large usual input to ten times that.

    python3 benches/readers.py target/release/gridwitness [READER...]

Time is the processor's, net of that for an input of three items. Memory is the peak of the whole
process, which is never seen as less than that of this script.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

Lines = Iterator[str]
# By name: the usual size, what it counts, the file, the command, and the file's text.
READERS: dict[str, tuple[int, str, str, str, Callable[[int], Lines]]] = {}

COMPANIONS = {
    "homes.toml": "homes.a.table = 'homes.csv'",
    "load.toml": "homes.a.count = 1\nmarket.other_load = {file = 'load.csv', after_end = 'hold'}",
    "weather.toml": "homes.a.count = 1\nweather = { file = 'weather.csv', after_end = 'hold' }",
    "pair.puml": "@startuml\nA ->> B : Bid\n@enduml\n",
    "pair.jsonl": '{"time_s": 0, "what": "m0"}\n',
    "one.scxml": '<scxml xmlns="http://www.w3.org/2005/07/scxml"><final id="s"/></scxml>',
}


def reader(size: int, items: str, file: str, command: str = "validate {}"):
    def register(text: Callable[[int], Lines]) -> None:
        READERS[text.__name__] = (size, items, file, command.format(file), text)

    return register


@reader(500, "groups and faults", "town.toml")
def scenario(n: int) -> Lines:
    for i in range(n):
        yield f"[homes.g{i}]\ncount = 2\n[faults.f{i}]\nkind = 'delay'\nby = '1s'\n"


@reader(2000, "links", "net.toml")
def network(n: int) -> Lines:
    yield f"homes.a.count = 1\n[network]\nnodes = {[f'n{i}' for i in range(n)]}\n"
    for i in range(n):
        yield f"links.l{i}.between = ['n{i}', '{f'n{i // 2}' if i else 'core'}']\n"


@reader(10_000, "homes", "homes.csv", "validate homes.toml")
def table(n: int) -> Lines:
    yield "name,floor_area (m2),setpoint (degC)\n"
    yield from (f"h{i},{100 + i % 90},24.5\n" for i in range(n))


@reader(35_040, "rows", "load.csv", "validate load.toml")
def series(n: int) -> Lines:
    yield "time_s,load (kW)\n"
    yield from (f"{i / 10},{i % 7}.5\n" for i in range(n))


@reader(8760, "rows", "weather.csv", "validate weather.toml")
def weather(n: int) -> Lines:
    yield "time_s,temperature (degC),humidity (%)\n"
    yield from (f"{i / 2},{20 + i % 7},50\n" for i in range(n))


@reader(100, "values", "a.sweep.toml", "sweep {} --list")
def sweep(n: int) -> Lines:
    yield f"[vary]\nhomes.suburb.count = {list(range(1, n + 1))}\n"


@reader(25, "messages", "chain.puml")
def diagram(n: int) -> Lines:
    yield "@startuml\n"
    yield from (f"{'A ->> B' if i % 2 else 'B ->> A'} : m{i}\n" for i in range(n))
    yield "@enduml\n"


@reader(500, "entries", "map.toml", "check pair.jsonl --diagram pair.puml --mapping {}")
def mapping(n: int) -> Lines:
    yield "instance = []\n[[event]]\nreceive = 'Bid'\ncomponent = 'B'\nhidden = true\n"
    for i in range(n):
        yield f"[[event]]\nsend = 'Bid'\ncomponent = 'A'\nmatch.what = 'm{i}'\n"


@reader(20_000, "lines", "log.jsonl", "check {} --diagram pair.puml")
def log(n: int) -> Lines:
    for i in range(n):
        end = '"receive", "component": "B"' if i % 2 else '"send", "component": "A"'
        yield f'{{"time_s": {i}, "event": {end}, "interaction": "Bid", "instance": "{i // 2}"}}\n'


@reader(2000, "buses", "tree.dss")
def dss(n: int) -> Lines:
    yield "new circuit.c basekv=12.47 bus1=b0\n"
    for i in range(1, n + 1):
        yield f"new linecode.c{i} r1=0.3 x1=0.6 units=km\n"
        yield f"new line.l{i} bus1=b{i // 2} bus2=b{i} linecode=c{i} length=0.1 units=km\n"
        yield f"new load.d{i} bus1=b{i} kv=12.47 kw=1\nedit load.d{i} pf=0.9\n"


@reader(2000, "buses", "tree.glm")
def glm(n: int) -> Lines:
    yield "module powerflow;\n"
    yield "object node { name b0; phases AN; bustype SWING; nominal_voltage 7200; }\n"
    for i in range(1, n + 1):
        yield f"object line_configuration {{ name c{i}; z11 0.45+1.07j; }}\n"
        yield f"object overhead_line {{ phases AN; from b{i // 2}; to b{i}; length 100; "
        yield f"configuration c{i}; }}\n"
        yield f"object load {{ name b{i}; phases AN; nominal_voltage 7200; "
        yield "constant_power_A 1000+300j; }\n"


@reader(1000, "houses", "street.glm", "import {} --out imported --allow all")
def houses(n: int) -> Lines:
    yield "clock { starttime '2021-07-20 00:00:00'; stoptime '2021-07-21 00:00:00'; }\n"
    yield "module residential { implicit_enduses NONE; }\n"
    for i in range(n):
        yield f"object house {{ name h{i}; floor_area {1500 + i % 900}; "
        yield "object ZIPload { base_power 1; }; object waterheater { }; }\n"


@reader(2000, "buses", "tree.toml")
def feeder(n: int) -> Lines:
    yield "[source]\nbus = 'b0'\nvoltage = '12.47 kV'\n"
    for i in range(1, n + 1):
        yield f"[codes.c{i}]\nr1 = '0.3 ohm/km'\nx1 = '0.6 ohm/km'\n"
        yield f"[lines.l{i}]\nfrom = 'b{i // 2}'\nto = 'b{i}'\ncode = 'c{i}'\nlength = '100 m'\n"
        yield f"[loads.d{i}]\nbus = 'b{i}'\npower = '1 kW'\nvoltage = '12.47 kV'\n"


@reader(1000, "places", "ring.toml")
def net(n: int) -> Lines:
    yield "initial = 'p0'\n[places]\n"
    yield from (f"p{i} = []\n" for i in range(n))
    yield from (f"[transitions.t{i}]\ntake = 'p{i}'\ngive = 'p{(i + 1) % n}'\n" for i in range(n))


@reader(200, "components", "parts.toml")
def architecture(n: int) -> Lines:
    for i in range(n):
        yield f"[components.C{i}]\nin.a = 'Int'\nout.b = 'Int'\n"
        yield "transitions.t = { take = 'a(x)', give = 'b(x)' }\n"
        yield f"[connectors.K{i}]\npipes.p = 'C{i}.b -> C{(i + 1) % n}.a'\n"


@reader(2000, "places", "ring.pnml")
def pnml(n: int) -> Lines:
    yield '<pnml><net id="n" type="http://www.pnml.org/version-2009/grammar/ptnet"><page id="g">'
    for i in range(n):
        yield f'<place id="p{i}"/><transition id="t{i}"/>'
        yield f'<arc id="a{i}" source="p{i}" target="t{i}"/>'
        yield f'<arc id="b{i}" source="t{i}" target="p{(i + 1) % n}"/>'
    yield "</page></net></pnml>"


@reader(1000, "states", "ring.scxml")
def scxml(n: int) -> Lines:
    yield '<scxml xmlns="http://www.w3.org/2005/07/scxml" version="1.0">\n'
    for i in range(n):
        yield f'<state id="s{i}"><transition event="e{i}" target="s{(i + 1) % n}"/></state>\n'
    yield "</scxml>\n"


@reader(200, "charts", "charts.toml")
def composition(n: int) -> Lines:
    yield "[charts]\n"
    yield from (f"C{i} = 'one.scxml'\n" for i in range(n))


@reader(500, "actions", "ring.xml")
def bom(n: int) -> Lines:
    yield "<BOM><conceptualModel><patternOfInterplay><name>P</name>\n"
    for i in range(n):
        yield f"<patternAction><sequence>{i + 1}</sequence><name>E{i}</name>"
        yield "<sender>A</sender><receiver>B</receiver></patternAction>\n"
    yield "</patternOfInterplay>\n"
    for entity in "AB":
        yield f"<stateMachine><name>{entity}</name><conceptualEntity>{entity}</conceptualEntity>\n"
        for i in range(n):
            yield f"<state><name>S{i}</name><exitCondition><exitAction>E{i}</exitAction>"
            yield f"<nextState>S{(i + 1) % n}</nextState></exitCondition></state>\n"
        yield "</stateMachine>\n"
    yield "</conceptualModel></BOM>\n"


@reader(1000, "instances", "plant.toml")
def assembly(n: int) -> Lines:
    yield "events.E = {}\n[component_types.T]\nconsumes.a = 'E'\npublishes.b = 'E'\n"
    yield "[instances.I0]\ntype = 'T'\nconnect.a = { timer = 1 }\n"
    yield from (f"[instances.I{i}]\ntype = 'T'\nconnect.a = 'I{i // 2}.b'\n" for i in range(1, n))


def measure(program: Path, name: str, size: int) -> tuple[float, float]:
    """Seconds and megabytes."""
    _, _, file, command, text = READERS[name]
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as errors:
        for companion, content in COMPANIONS.items():
            Path(folder, companion).write_text(content)
        with Path(folder, file).open("w") as out:
            out.writelines(text(size))
        line = [program, *command.split()]
        child = subprocess.Popen(line, cwd=folder, stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        # A check whose entries matched nothing is inconclusive.
        if child.returncode not in (0, 4):
            errors.seek(0)
            sys.exit(f"{name} of {size} failed:\n{errors.read(2000)}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    program = Path(sys.argv[1]).resolve()
    for name in sys.argv[2:] or READERS:
        size, items, *_ = READERS[name]
        idle, usual, large = (measure(program, name, n) for n in (3, size, 10 * size))
        seconds = [max(run[0] - idle[0], 0.001) for run in (usual, large)]
        row = f"{name:13}{size:7} {items:18}"
        for (one, ten), unit in [(seconds, "s"), ([usual[1], large[1]], "MB")]:
            row += f"{one:9.3f} ->{ten:8.3f} {unit:2} x{ten / one:<5.1f}"
        print(row, flush=True)


if __name__ == "__main__":
    main()
