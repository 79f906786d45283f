"""Write OpenDSS's voltages for each script in this folder, and two days of the inverters' power.

Needs `pip install opendssdirect.py`.
"""

from pathlib import Path

import opendssdirect as dss

FOLDER = Path(__file__).resolve().parent


def read(script):
    dss.Text.Command("clear")
    dss.Text.Command("set defaultbasefrequency=60")  # `clear` keeps the last script's.
    dss.Text.Command(f'redirect "{script}"')
    dss.Text.Command("set tolerance=1e-9 maxiterations=500 maxcontroliter=1000")


for script in sorted(FOLDER.glob("*.dss")):
    read(script)
    dss.Solution.Solve()
    if not dss.Solution.Converged():
        raise SystemExit(f"{script.name} did not converge")
    parts = dss.Circuit.AllBusVolts()
    nodes = zip(dss.Circuit.AllNodeNames(), parts[::2], parts[1::2], strict=True)
    rows = [f"{name.replace('.', ',')},{re:.5f},{im:.5f}\n" for name, re, im in nodes]
    script.with_suffix(".csv").write_text("bus,node,real_v,imaginary_v\n" + "".join(rows))

read(FOLDER / "inverters.dss")
dss.Text.Command("set mode=daily stepsize=1h number=1")
names = [f"pvsystem.{name}" for name in dss.PVsystems.AllNames()]
names += [f"storage.{name}" for name in dss.Storages.AllNames()]
rows = [",".join(f"{name} {unit}" for name in names for unit in ("kw", "kvar"))]
for _ in range(48):
    dss.Solution.Solve()
    cells = []
    for name in names:
        dss.Circuit.SetActiveElement(name)
        cells += [f"{round(-part, 2) + 0:g}" for part in dss.CktElement.TotalPowers()[:2]]
    rows.append(",".join(cells))
(FOLDER / "inverters.hours.csv").write_text("\n".join(rows) + "\n")
