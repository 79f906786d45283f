"""Record GridLAB-D's voltages for each model here, by both of its methods, once controls have settled.

Run it with `pip install gridlabd==6.0.0`. Each model is solved in a process of its own.
"""

import csv
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

HERE = Path(__file__).parent
MODELS = "lines", "loads", "services", "transformers", "switches", "regulators", "capacitors"
# The sweep cannot solve these.
MESHED = ("meshes",)
RUNNER = """
import gridlabd
engine = gridlabd.DirectGridLabD()
for result in engine.load("main.glm"), engine.run():
    assert getattr(result, "value", result) == 0, result
engine.exit_gld("")
"""
MAIN = """\
#set iteration_limit=1000
clock {{ timezone UTC0; starttime '2021-01-01 00:00:00'; stoptime '2021-01-01 00:20:01'; }}
module powerflow {{
    solver_method {method}; line_capacitance true; default_maximum_voltage_error 1e-10;
}}
#include "{model}.glm"
object voltdump {{ filename volts.csv; runtime '2021-01-01 00:20:00'; }}
"""


def voltages(model: str, method: str) -> Iterator[list[str]]:
    """The bus, node, real and imaginary volts of each live node that has a name."""
    with tempfile.TemporaryDirectory() as folder:
        for file in HERE.glob("*.glm"):
            shutil.copy(file, folder)
        Path(folder, "main.glm").write_text(MAIN.format(model=model, method=method))
        subprocess.run([sys.executable, "-c", RUNNER], cwd=folder, check=True)
        _, _, *rows = csv.reader(Path(folder, "volts.csv").read_text().splitlines())
    for bus, *parts in rows:
        for node, (real, imaginary) in enumerate(zip(parts[::2], parts[1::2], strict=True), 1):
            if "_auto_" not in bus and abs(complex(float(real), float(imaginary))) > 50:
                yield [bus, str(node), real, imaginary]


with (HERE / "voltages.csv").open("w", newline="") as out:
    table = csv.writer(out, lineterminator="\n")
    table.writerow(["model", "method", "bus", "node", "real", "imaginary"])
    for name in MODELS + MESHED:
        for solver in ["NR"] if name in MESHED else ["FBS", "NR"]:
            table.writerows([name, solver, *row] for row in voltages(name, solver))
