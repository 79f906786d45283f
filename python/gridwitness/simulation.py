"""A run that the caller steps."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Self

from ._agents import Roles
from ._arguments import File, Settings, flags, overrides
from ._command import Player, cast
from ._held import HeldRun
from ._wire import Ended, Frame
from .commands import DEFAULT_SCENARIO
from .errors import Error, RunError
from .results import Run
from .stepper import Steps

NAME = "stepper"


class Simulation(Steps):
    """Starts a run and holds it at time zero. Use it in a `with` block, or `close` it."""

    def __init__(
        self,
        scenario: File = DEFAULT_SCENARIO,
        *,
        set: Settings | None = None,
        seed: int | None = None,
        controller: Player | None = None,
        agents: Roles | None = None,
        participants: Mapping[str, Player] | None = None,
        verify: bool = True,
        out: File | None = None,
    ) -> None:
        players = cast(controller, agents, participants)
        if NAME in players:
            raise ValueError(f"the name `{NAME}` is the simulation's own")
        words = flags(set=overrides(set), seed=seed, no_verify=not verify)
        self._run = HeldRun(scenario, words, NAME, "stepper", {}, out=out, others=players)
        super().__init__(self._run.connection, self._run.setup)

    @property
    def is_open(self) -> bool:
        """Whether it has been neither finished nor closed."""
        return self._run.is_open

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def finish(self) -> Run:
        """Lets the run go on to its end alone, and gives its results."""
        with self:
            self._ask({"type": "finish"})
            return self._run.finish()

    def close(self) -> None:
        """Abandons the run, unless it has finished."""
        self._run.close()

    def _cut_short(self) -> None:
        """Leaves as a participant that failed, so that `out` gets the results so far."""
        with self, suppress(Error):
            self._connection.close()
            self._run.command.result()

    def _ask(self, request: Frame) -> Frame:
        if not self.is_open:
            raise RunError("the run is over")
        try:
            return super()._ask(request)
        except Ended as ended:
            self._run.fail(ended)
