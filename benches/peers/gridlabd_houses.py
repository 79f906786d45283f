"""A summer day of air-conditioned houses in GridLAB-D, on one thread and a one-minute tick.

The wheel has no market module, so this is the houses alone: no bids, network or power flow.
"""

import random
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from jobs import Job

# DirectGridLabD runs in the caller's process, so that process's time is the whole cost.
RUNNER = """
import gridlabd
engine = gridlabd.DirectGridLabD()
for result in engine.load("houses.glm"), engine.run():
    assert getattr(result, "value", result) == 0, result
engine.exit_gld("")
"""
PREAMBLE = """\
#set randomseed=1
#set threadcount=1
#set minimum_timestep=60
clock { timezone PST+8PDT; starttime '2021-07-21 00:00:00'; stoptime '2021-07-22 00:00:00'; }
module tape;
module climate;
module residential { implicit_enduses NONE; }
object climate { tmyfile "weather.tmy3"; interpolate NONE; }
"""
# The collector writes one row fewer than the day has rounds.
ROWS = 287
HALF_TON = 6000


def glm_object(kind: str, **properties: str | float) -> str:
    body = " ".join(f"{name} {value};" for name, value in properties.items())
    return f"object {kind} {{ {body} }}\n"


def objects(homes: int) -> Iterator[str]:
    """Houses of the sizes and setpoints of `scale`, each with a base load, in US units."""
    draws = random.Random(1)
    for home in range(homes):
        area, setpoint = draws.uniform(1200, 3000), draws.uniform(72, 78)
        temperature = setpoint + draws.uniform(-0.9, 0.9)
        yield glm_object(
            "house",
            name=f"home{home}",
            floor_area=area,
            UA=area * draws.uniform(0.2, 0.3),
            total_thermal_mass_per_floor_area=draws.uniform(2.5, 4.3),
            window_shading=0.5,
            thermostat_mode="COOL",
            thermostat_deadband=2,
            cooling_setpoint=setpoint,
            heating_setpoint=50,
            cooling_system_type="ELECTRIC",
            heating_system_type="NONE",
            auxiliary_system_type="NONE",
            fan_type="ONE_SPEED",
            design_cooling_capacity=HALF_TON * max(3, round(16 * area / HALF_TON)),
            cooling_COP=draws.uniform(2.8, 4),
            air_temperature=temperature,
            mass_temperature=temperature,
        )
        yield glm_object(
            "ZIPload",
            parent=f"home{home}",
            base_power=1,
            heatgain_fraction=0.9,
            power_fraction=1,
            current_fraction=0,
            impedance_fraction=0,
            power_pf=1,
        )
    total = '"sum(hvac_load)"'
    yield glm_object(
        "collector", group='"class=house"', property=total, interval=300, file="load.csv"
    )


def cooling_kwh(folder: Path) -> float:
    """Add up the recorded load, and stop unless the houses were cooled for the whole day."""
    load = folder / "load.csv"
    rows = [row for row in load.read_text().splitlines() if row and not row.startswith("#")]
    load.unlink()
    energy = sum(float(row.split(",")[1].split()[0]) for row in rows) / 12
    if len(rows) < ROWS or not energy > 0:
        raise SystemExit("GridLAB-D did not simulate the whole day")
    return energy


def day(homes: int, weather: Path, folder: Path) -> Job:
    """Write the model into `folder`, which is not timed, and give the job that runs it there."""
    shutil.copyfile(weather, folder / "weather.tmy3")
    (folder / "houses.glm").write_text(PREAMBLE + "".join(objects(homes)))
    return Job("GridLAB-D", (sys.executable, "-c", RUNNER), read=cooling_kwh)
