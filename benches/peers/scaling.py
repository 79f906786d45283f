"""The cost of one home for one round, at any size, and its plot.

Set-up and the writing of bills are taken out: the cost is the difference between a long run and a
short one of the same homes. All begin at midnight, as the prototype does.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from jobs import Job
from programs import DAY, Programs

# Homes, the rounds by which the long run is longer, and the runs in each repeat. A day of a million
# homes would take minutes, and an hour of a hundred would be lost in the noise of starting up.
SIZES = {100: (DAY, 5), 1_000: (DAY, 3), 10_000: (12, 7), 100_000: (12, 1), 1_000_000: (12, 1)}
# The first rounds also fill the queues and touch their memory.
SHORT = 2


@dataclass(frozen=True)
class Span:
    """Two jobs that differ by `home_rounds`."""

    short: Job
    long: Job
    home_rounds: int

    @staticmethod
    def of(homes: int, rounds: int, job: Callable[[int], Job]) -> "Span":
        return Span(job(SHORT), job(SHORT + rounds), homes * rounds)

    def cpu_ns(self) -> float:
        return self.each(self.long.cpu_s, self.short.cpu_s)

    def wall_ns(self) -> float:
        return self.each(self.long.wall_s, self.short.wall_s)

    def each(self, long: list[float], short: list[float]) -> float:
        seconds = median(long) - median(short)
        if seconds <= 0:
            raise SystemExit(f"{self.long.name}: too noisy to measure; raise --repeats")
        return 1e9 * seconds / self.home_rounds


def ours(programs: Programs, homes: int, *, verify: bool = True, weigh: bool = False) -> Span:
    rounds, runs = SIZES[homes]
    return Span.of(
        homes,
        rounds,
        lambda length: programs.ours(homes, length, verify=verify, runs=runs, weigh=weigh),
    )


def prototype(programs: Programs, homes: int) -> Span:
    rounds, runs = SIZES[homes]
    return Span.of(homes, rounds, lambda length: programs.prototype(homes, length, runs))


def table(curves: dict[str, list[float]]) -> str:
    """The points of the plot."""
    rows = [["CPU ns per home and round", *(f"{homes:,}" for homes in SIZES)]]
    rows += [["---"] * len(rows[0])]
    rows += [[name, *(f"{cost:,.0f}" for cost in costs)] for name, costs in curves.items()]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def draw(curves: dict[str, list[float]], path: Path) -> None:
    # Imported late, so that the other measurements need no matplotlib.
    import matplotlib.pyplot as plt

    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "gridwitness"})
    figure, axes = plt.subplots(figsize=(7, 4), layout="constrained")
    for (name, costs), style in zip(curves.items(), ["o-", "s--", "^:"], strict=True):
        axes.plot(list(SIZES), costs, style, label=name)
    axes.set(xscale="log", xlabel="Homes", ylabel="CPU time per home and round (ns)")
    axes.set_xticks(list(SIZES), [f"{homes:,}" for homes in SIZES])
    axes.set_ylim(bottom=0)
    axes.grid(axis="y", alpha=0.3)
    figure.legend(ncols=3, frameon=False, loc="outside upper center")
    figure.savefig(path, metadata={"Date": None})
