"""Write GridLAB-D's answers for street.glm. Needs `pip install gridlabd==6.0.0`.

street-voltages.csv has each meter's kilowatts, and the volts of its legs and across both, every
ten minutes.
street-energy.csv has the day's energy through each meter.
"""

import csv
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
METERS = [f"meter_{number}" for number in range(1, 7)]
STEP_S = 600
FORMATS = """\
#set double_format=%+.9lg
#set complex_format=%+.9lg%+.9lg%c
#set complex_output_format=RECT
"""
RUNNER = """
import gridlabd
engine = gridlabd.DirectGridLabD()
for result in engine.load("main.glm"), engine.run():
    assert getattr(result, "value", result) == 0, result
engine.exit_gld("")
"""


def recorder(meter: str, properties: str) -> str:
    settings = f'parent {meter}; property "{properties}"; interval {STEP_S}; file {meter}.csv;'
    return f"object recorder {{ {settings} }}\n"


def recorded(file: Path) -> list[list[complex]]:
    """The rows of a recorder's file, without their times."""
    lines = [line for line in file.read_text().splitlines() if not line.startswith("#")]
    return [
        [complex(cell.split()[0].replace("i", "j")) for cell in row[1:]]
        for row in csv.reader(lines)
    ]


def write(name: str, header: list[str], rows: list[list[str]]) -> None:
    (HERE / name).write_text("".join(",".join(row) + "\n" for row in [header, *rows]))


with tempfile.TemporaryDirectory() as folder:
    model = FORMATS + '#include "street.glm"\nmodule tape;\n'
    # One step more, since a recorder leaves out the last instant.
    model += "clock { stoptime '2021-07-21 00:10:00'; }\n"
    model += recorder("head", "measured_real_energy")
    readings = "measured_real_energy,measured_real_power,voltage_1,voltage_2"
    model += "".join(recorder(name, readings) for name in METERS)
    shutil.copy(HERE / "street.glm", folder)
    Path(folder, "main.glm").write_text(model)
    subprocess.run([sys.executable, "-c", RUNNER], cwd=folder, check=True)
    series = {name: recorded(Path(folder, f"{name}.csv")) for name in ["head", *METERS]}

steps = 86_400 // STEP_S
write(
    "street-voltages.csv",
    ["time_s", "meter", "kw", "leg_1", "leg_2", "across"],
    [
        [str(at * STEP_S), name, *(f"{abs(x):.3f}" for x in (watts / 1e3, one, two, one + two))]
        for name in METERS
        for at, (_, watts, one, two) in enumerate(series[name][:steps])
    ],
)
write(
    "street-energy.csv",
    ["meter", "kwh"],
    [[name, f"{rows[steps][0].real / 1e3:.4f}"] for name, rows in series.items()],
)
