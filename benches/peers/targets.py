"""The targets. Each function asks for its jobs, and gives what judges them once they have run."""

from collections.abc import Callable
from statistics import median

import scaling
from figures import Excess, Row, at_least, at_most
from jobs import Job
from programs import DAY, Programs

Judge = Callable[[], list[Row]]

HOMES = 1_000
MILLION = 1_000_000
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
    return faster_than(programs.ns3(HOMES), 100, programs)


def gridlabd(programs: Programs) -> Judge:
    return faster_than(programs.gridlabd(HOMES), 50, programs)


def million(programs: Programs) -> Judge:
    ours, fewer = scaling.ours(programs, MILLION, weigh=True), scaling.ours(programs, 10_000)
    floor = scaling.floor(programs, MILLION)

    def judge() -> list[Row]:
        subject, cost = "Cost per home and round at 1,000,000 homes", ours.cpu_ns()
        each = max(ours.long.peak_bytes) / MILLION
        memory = "Peak memory per home at 1,000,000"
        return [
            at_most(2.5, f"{subject}, over the floor's", cost, floor.cpu_ns(), "ns"),
            at_most(2, f"{subject}, over that at 10,000", cost, fewer.cpu_ns(), "ns"),
            Row(memory, "at most 1,024 bytes", f"{each:,.0f} bytes", each <= 1024),
        ]

    return judge


def memory(programs: Programs) -> Judge:
    def days(count: int, *settings: str) -> Job:
        # The start keeps these apart from the timed days, which GNU time would slow.
        settings, violated = (scaling.START, *settings), bool(settings)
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
    def span(count: int) -> scaling.Span:
        homes, settings = 100_000, (scaling.START, LOST_REPLIES)
        return scaling.Span.of(
            homes,
            24,
            lambda rounds: programs.ours(homes, rounds, *settings, threads=count, violated=True),
        )

    one, two = span(1), span(2)

    def judge() -> list[Row]:
        outcomes = {*one.long.results, *two.long.results}
        is_same = len(outcomes) == 1
        found = f"the same ({outcomes.pop().violated:,} violations)" if is_same else "different"
        subject = "Times as fast on two threads as on one, at 100,000 homes"
        return [
            at_least(1.5, subject, one.wall_ns(), two.wall_ns(), "ns per home and round"),
            Row("Digest and violations on two threads and on one", "the same", found, is_same),
        ]

    return judge


def overhead(programs: Programs) -> Judge:
    checked, unchecked = checked_day(programs), unchecked_day(programs)

    def judge() -> list[Row]:
        same_digest(checked, unchecked)
        each = 1e9 * (median(checked.cpu_s) - median(unchecked.cpu_s)) / checked.results[0].events
        excess = Excess.of(checked.cpu_s, unchecked.cpu_s)
        return [excess.at_most(10, "CPU time that checks add", f", {each:.1f} ns an event")]

    return judge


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
