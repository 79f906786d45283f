"""Write OpenDSS's voltages for each script in this folder. Needs `pip install opendssdirect.py`."""

from pathlib import Path

import opendssdirect as dss

for script in sorted(Path(__file__).resolve().parent.glob("*.dss")):
    dss.Text.Command("clear")
    dss.Text.Command("set defaultbasefrequency=60")  # `clear` keeps the last script's.
    dss.Text.Command(f'redirect "{script}"')
    dss.Text.Command("set tolerance=1e-9 maxiterations=500 maxcontroliter=100")
    dss.Solution.Solve()
    if not dss.Solution.Converged():
        raise SystemExit(f"{script.name} did not converge")
    parts = dss.Circuit.AllBusVolts()
    nodes = zip(dss.Circuit.AllNodeNames(), parts[::2], parts[1::2], strict=True)
    rows = [f"{name.replace('.', ',')},{re:.5f},{im:.5f}\n" for name, re, im in nodes]
    script.with_suffix(".csv").write_text("bus,node,real_v,imaginary_v\n" + "".join(rows))
