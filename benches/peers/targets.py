"""The targets. Each function asks for its jobs, and gives what judges them once they have run."""

from collections.abc import Callable
from statistics import median

from figures import Excess, Row, at_least, at_most
from jobs import Job
from programs import DAY, Programs

Judge = Callable[[], list[Row]]

HOMES = 1_000
MILLION = 1_000_000
# The length of the large runs, in rounds.
TWO_HOURS = 24
# Runs in each repeat, where a few percent must be told from noise.
MANY = 10
# Every reply comes after the timeout, so every home bids again in every round.
REBID = ("controller.on_timeout=rebid", "controller.response_timeout=1s")
LOST_REPLIES = 'faults.lost={ kind = "drop", message = "BidRsp", probability = 0.001 }'


def checked_day(programs: Programs) -> Job:
    return programs.ours(HOMES, DAY, runs=MANY)


def unchecked_day(programs: Programs, *, bare: bool = False) -> Job:
    return programs.ours(HOMES, DAY, verify=False, bare=bare, runs=MANY)


def same_digest(*jobs: Job) -> None:
    if len({outcome.digest for job in jobs for outcome in job.results}) > 1:
        raise SystemExit(f"{jobs[0].name}: runs that are compared gave different digests")


def faster_than(peer: Job, factor: float, programs: Programs) -> Judge:
    ours, subject = checked_day(programs), f"Times as fast as {peer.name}, a day of 1,000 homes"
    return lambda: [at_least(factor, subject, median(peer.wall_s), median(ours.wall_s), "s")]


def ns3(programs: Programs) -> Judge:
    return faster_than(programs.ns3(HOMES), 120, programs)


def gridlabd(programs: Programs) -> Judge:
    return faster_than(programs.gridlabd(HOMES), 50, programs)


def million(programs: Programs) -> Judge:
    ours = programs.ours(MILLION, TWO_HOURS, weigh=True)
    prototype = programs.prototype(MILLION, TWO_HOURS)

    def judge() -> list[Row]:
        subject = "CPU time at 1,000,000 homes, over the prototype's"
        each = max(ours.peak_bytes) / MILLION
        memory = "Peak memory per home at 1,000,000"
        return [
            at_most(1.8, subject, median(ours.cpu_s), median(prototype.cpu_s), "s"),
            Row(memory, "at most 800 bytes", f"{each:,.0f} bytes", each <= 800),
        ]

    return judge


def memory(programs: Programs) -> Judge:
    def days(count: int, *settings: str) -> Job:
        # The start keeps these apart from the timed days, which GNU time would slow.
        settings, violated = ("start=2026-07-21T09:00:00", *settings), bool(settings)
        return programs.ours(
            HOMES, count * DAY, *settings, violated=violated, once=True, weigh=True
        )

    def row(case: str, ten: Job, one: Job) -> Row:
        peaks = [job.peak_bytes[0] / 2**20 for job in (ten, one)]
        # The same run's peak varies by a few percent with where its pages fall.
        return at_most(1.05, f"Peak memory of 10 days over 1, {case}", peaks[0], peaks[1], "MiB")

    cases = {"clean": (), "every round violated": REBID}
    jobs = [(case, days(10, *settings), days(1, *settings)) for case, settings in cases.items()]
    return lambda: [row(*each) for each in jobs]


def threads(programs: Programs) -> Judge:
    one, two = (
        programs.ours(100_000, TWO_HOURS, LOST_REPLIES, threads=count, violated=True, runs=3)
        for count in (1, 2)
    )

    def judge() -> list[Row]:
        outcomes = {*one.results, *two.results}
        is_same = len(outcomes) == 1
        found = f"the same ({outcomes.pop().violated:,} violations)" if is_same else "different"
        subject = "Times as fast on two threads as on one, at 100,000 homes"
        alone, together = median(one.wall_s), median(two.wall_s)
        serial = 100 * (2 * together / alone - 1)
        return [
            at_least(1.5, subject, alone, together, "s"),
            Row("Its serial share, by Amdahl's law", "under 15%", f"{serial:.0f}%", serial < 15),
            Row("Digest and violations on two threads and on one", "the same", found, is_same),
        ]

    return judge


def overhead(programs: Programs) -> Judge:
    large = [programs.ours(100_000, TWO_HOURS, verify=it, runs=3) for it in (True, False)]

    def row(homes: int, limit: float, checked: Job, unchecked: Job) -> Row:
        same_digest(checked, unchecked)
        each = 1e9 * (median(checked.cpu_s) - median(unchecked.cpu_s)) / checked.results[0].events
        subject = f"CPU time that checks add, at {homes:,} homes"
        excess = Excess.of(checked.cpu_s, unchecked.cpu_s)
        return excess.at_most(limit, subject, f", {each:.1f} ns an event")

    small = checked_day(programs), unchecked_day(programs)
    return lambda: [row(HOMES, 10, *small), row(100_000, 15, *large)]


def sites(programs: Programs) -> Judge:
    unselected, bare = unchecked_day(programs), unchecked_day(programs, bare=True)

    def judge() -> list[Row]:
        same_digest(unselected, bare)
        excess = Excess.of(unselected.cpu_s, bare.cpu_s)
        return [excess.at_most(1, "CPU time that unselected sites add")]

    return judge


def violated(programs: Programs) -> Judge:
    broken, clean = programs.ours(HOMES, DAY, *REBID, violated=True, runs=3), checked_day(programs)

    def judge() -> list[Row]:
        if broken.results[0].held > 0:
            raise SystemExit("some rounds held in the run that should violate them all")
        costs = [1e9 * median(job.cpu_s) / job.results[0].events for job in (broken, clean)]
        subject = "CPU time per event with every round violated, over a clean run's"
        return [at_most(1.5, subject, costs[0], costs[1], "ns")]

    return judge


TARGETS: dict[str, Callable[[Programs], Judge]] = {
    target.__name__: target
    for target in (ns3, gridlabd, million, memory, threads, overhead, sites, violated)
}
