"""The agents of a protocol of your own: one at a time, or a whole role at once."""

from __future__ import annotations

from copy import deepcopy
from functools import cached_property
from numbers import Integral
from random import Random
from typing import TYPE_CHECKING, Any, NamedTuple

from ._wire import Frame, pack
from .errors import AgentError
from .participant import Setup

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

    from ._agents import Agents

IMMUTABLE = frozenset({float, int, str, bool, type(None)})


class Message(NamedTuple):
    """What has arrived. For a fleet, `sender` and each field have an entry for each row."""

    kind: str
    sender: Any
    fields: dict[str, Any]


class Agent:
    """Plays a role at one home or server. Each run makes a new one for each."""

    #: Of its home or server.
    name: str
    #: When the input that is being handled happened.
    now_ns: int
    #: The last round that has begun, from 0.
    round: int
    setup: Setup

    _run: Agents
    _address: int

    def start(self) -> None:
        """Called at time zero, before the first round."""

    def on_round(self) -> None:
        """A round begins."""

    def on_message(self, message: Message) -> None:
        """A message has arrived."""

    def on_timer(self, name: str) -> None:
        """The timer of this name has run out."""

    @cached_property
    def random(self) -> Random:
        """Draws that depend only on the scenario's seed and this agent's name."""
        return Random(f"{self.setup.seed} {self.name}")

    def send(self, to: str, kind: str, /, **fields: Any) -> None:
        """Sends a message to an agent, or to all the others of a group or a role."""
        run = self._run
        address = run.addresses.get(to)
        if address is None or kind not in run.kinds or run.agent is not self:
            raise run.out_of_turn(self) or run.unsendable(to, kind)
        for value in fields.values():
            if type(value) not in IMMUTABLE:
                # It leaves later, by when the agent may have changed it.
                fields = deepcopy(fields)
                break
        if address == self._address:
            run.soonest_ns = self.now_ns
        run.outbox.sends += (run.input, address, kind, fields)

    def set_timer(self, name: str, after_ns: float | None) -> None:
        """Sets a timer, in place of any of that name. `None` cancels it."""
        run = self._run
        if error := run.out_of_turn(self):
            raise error
        if after_ns is not None:
            after_ns = round(after_ns)
            run.expect_timer(name, self.now_ns, after_ns)
        run.outbox.timers += (run.input, str(name), after_ns)

    def get(self, name: str) -> Any:
        """A value of its home or of the run, as it was just before this instant, or `None`."""
        if error := self._run.out_of_turn(self):
            raise error
        return self._run.read(name, self._address, self.now_ns)

    def set(self, name: str | None = None, value: float | None = None, **values: Any) -> None:
        """Sets values of its home, by name or by keyword. `None` hands a device back."""
        run = self._run
        if error := run.out_of_turn(self):
            raise error
        for each in (values if name is None else {name: value} | values).items():
            run.outbox.sets += (run.input, *_setting(*each))


def _setting(name: str, value: Any) -> tuple[str, float]:
    if value is None and name.endswith("_w"):
        return name.removesuffix("_w") + "_commanded", 0.0
    return name, float(value)


class Rows:
    """Some agents of a fleet, each at the time of its own input. Index it with a mask for fewer.

    Each method takes one value for all rows, or an array with one for each.
    """

    def __init__(
        self,
        run: Agents,
        fleet: AgentFleet,
        columns: tuple[NDArray[Any], NDArray[Any], NDArray[Any]],
    ) -> None:
        #: `index` has positions in the fleet's `names`.
        self.index, self.now_ns, self._inputs = self._columns = columns
        self._run, self._fleet = run, fleet

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, mask: Any) -> Rows:
        positions, times, inputs = self._columns
        mask = [mask] if isinstance(mask, Integral) else mask
        return Rows(self._run, self._fleet, (positions[mask], times[mask], inputs[mask]))

    def send(self, to: Any, kind: str, /, **fields: Any) -> None:
        """Sends a message from each row."""
        run, names = self._run, [to] if isinstance(to, str) else to
        addresses = list(map(run.addresses.get, names))
        if None in addresses or kind not in run.kinds:
            raise run.unsendable(names[addresses.index(None)] if None in addresses else "", kind)
        if not len(self):
            return
        recipients = self._spread(addresses if names is to else addresses[0], "to")
        if (to_self := recipients == self._fleet._addresses[self.index]).any():
            run.soonest_ns = min(run.soonest_ns, int(self.now_ns[to_self].min()))
        columns = {name: self._column(values, name) for name, values in fields.items()}
        self._add("sends", message=kind, to=recipients.tolist(), fields=columns)

    def set_timer(self, name: str, after_ns: ArrayLike | None) -> None:
        """Sets or cancels a timer of each row."""
        delays = None
        if after_ns is not None and len(self):
            spans = self._spread(after_ns, "after_ns").round().astype("int64")
            self._run.expect_timer(name, int(self.now_ns[0]), int(spans.min()))
            delays = spans.tolist()
        self._add("timers", name=str(name), after_ns=delays)

    def get(self, name: str) -> Any:
        """A value of each row's home, or one of the run, from just before the batch began."""
        import numpy as np

        value = self._run.fetch(name, self._fleet._addresses[self.index].tolist())
        return np.array(value) if isinstance(value, list) else value

    def set(self, name: str | None = None, value: Any = None, **values: Any) -> None:
        """Sets values of each row's home. `None` hands a device back."""
        for key, given in (values if name is None else {name: value} | values).items():
            key, given = _setting(key, None) if given is None else (key, given)
            self._add("sets", name=key, value=pack(self._spread(given, key).tolist()))

    def _spread(self, values: Any, name: str) -> NDArray[Any]:
        import numpy as np

        array = np.asarray(values)
        if array.ndim and len(array) != len(self):
            raise AgentError(f"gave {len(array)} values of `{name}` for {len(self)} rows")
        return array if array.ndim else np.full(len(self), array)

    def _column(self, values: Any, name: str) -> Any:
        array = self._spread(values, name)
        if array.dtype.kind == "f" and array.ndim == 1:
            return pack(array.tolist())
        return deepcopy(array.tolist()) if array.dtype.hasobject else array.tolist()

    def _add(self, sort: str, **batch: Any) -> None:
        if len(self):
            whole: Frame = {"input": self._inputs.tolist(), **batch}
            self._run.outbox.batches.setdefault(sort, []).append(whole)


class AgentFleet:
    """Plays a role for all of its agents at once, with NumPy's arrays. Each run makes a new one."""

    #: Of its agents.
    names: list[str]
    #: The last round that has begun, from 0.
    round: int
    setup: Setup

    _addresses: NDArray[Any]

    def start(self, rows: Rows) -> None:
        """Called at time zero, before the first round."""

    def on_round(self, rows: Rows) -> None:
        """A round begins."""

    def on_message(self, rows: Rows, message: Message) -> None:
        """Messages of one kind have arrived: at most one for each home, but any for a server."""

    def on_timer(self, rows: Rows, name: str) -> None:
        """The timers of this name have run out."""
