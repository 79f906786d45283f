"""A Gymnasium environment over a scenario. A step is a round, and its action crosses the network."""

import binascii
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from typing import Any, cast

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict, Space
from numpy.typing import NDArray

from ._arguments import File, Settings, flags, overrides
from ._held import HeldRun
from ._wire import SECOND, Ended, Frame, unpack
from .commands import DEFAULT_SCENARIO
from .errors import InputError, RunError
from .participant import Setup

__all__ = ["Environment"]

Array = NDArray[np.float64]
Observation = dict[str, Array]
Ranges = Mapping[str, tuple[float, float]]

NAME = "gym"
OBSERVATIONS = ("air_degc", "load_kw", "outdoor_degc")
#: What the default reward is made from.
REWARD_READS = ("air_degc", "total_kwh")
COMFORT_DEGC = (20.0, 26.0)
#: Beyond every quantity. Gymnasium discourages infinite bounds.
LARGEST = 1e15


class Environment(gymnasium.Env[Observation, NDArray[np.float32]]):
    """An episode is one run of `scenario`, in which a policy decides for all homes.

    In a market, an action is each home's bid price. Among agents, it is a message from the first
    server to each home, with a field for each of `actions`, which the home sets when it arrives.
    An action is flat, with the homes of one field together, and -1 and 1 are the ends of its range.
    """

    def __init__(
        self,
        scenario: File = DEFAULT_SCENARIO,
        *,
        actions: Ranges | None = None,
        observations: Iterable[str] = OBSERVATIONS,
        reward: Callable[[Observation, Observation], float] | None = None,
        set: Settings | None = None,
        verify: bool = True,
    ) -> None:
        self._link_type = _Bids if actions is None or list(actions) == ["price"] else _Commands
        self._names, self._reward = list(observations), reward
        self._reads = list(dict.fromkeys([*self._names, *(() if reward else REWARD_READS)]))
        self._words = flags(set=overrides(set), no_verify=not verify)
        self._scenario = scenario
        self._run: HeldRun | None = None

        # Only a run knows how many homes and values there are.
        try:
            setup, sample = self._begin(None)
        except InputError as error:
            if f"participants.{NAME}.role" not in error.message:
                raise
            help = 'a market takes none, or "price"; agents take some, as in {"ev_w": (0, 7200)}'
            raise InputError(
                "`actions` does not fit the scenario's application", help=help
            ) from None
        except RunError as error:
            if problem := error.message.partition("in `reads`, ")[2]:
                raise InputError(problem) from None
            raise
        self.close()
        #: The names of the homes, in the order of all arrays.
        self.homes = setup.homes
        self._ranges = dict(actions or {"price": (0.0, setup.market.price_cap)})
        self._link = self._link_type(setup, list(self._ranges))
        low, high = np.array(list(self._ranges.values()), float).T[:, :, None]
        self._middle, self._reach = (low + high) / 2, (high - low) / 2
        self.action_space = Box(-1, 1, (len(self._ranges) * len(self.homes),))
        shapes = ((name, sample[name].shape) for name in self._names)
        boxes = [(name, Box(-LARGEST, LARGEST, shape, np.float64)) for name, shape in shapes]
        self.observation_space = cast(Space[Observation], Dict(boxes))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Starts a run with this seed, or with one drawn from the last that was given."""
        super().reset(seed=seed)
        setup, self._values = self._begin(
            int(self.np_random.integers(2**31)) if seed is None else seed
        )
        self._link = self._link_type(setup, list(self._ranges))
        self._time_ns, self._end_ns = 0, setup.duration_ns
        return self._observe(), {"time_ns": 0}

    def step(
        self, action: NDArray[np.float32]
    ) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """Runs a round. The last is truncated, and its `info["run"]` has the verdict and tables."""
        if (run := self._run) is None or not run.is_open:
            raise gymnasium.error.ResetNeeded("the run is over; call `reset`")
        scaled = np.asarray(action, float).reshape(len(self._ranges), len(self.homes))
        if _has_nan(scaled.ravel()):
            raise ValueError("the action has a NaN in it")
        rows = self._middle + self._reach * np.minimum(np.maximum(scaled, -1.0), 1.0)
        before, start_ns, frame = self._values, self._time_ns, self._play(run, rows)
        self._values, self._time_ns = _arrays(frame), frame["time_ns"]
        info: dict[str, Any] = {"time_ns": self._time_ns}
        if is_over := self._time_ns >= self._end_ns:
            # The checks play out the last round.
            self._play(run, rows)
            info["run"] = run.finish()
        if self._reward:
            reward = self._reward(before, self._values)
        else:
            reward = -_cost(before, self._values, (self._time_ns - start_ns) / SECOND / 3600)
        return self._observe(), float(reward), False, is_over, info

    def close(self) -> None:
        """Abandons the run, unless it has finished."""
        if self._run:
            self._run.close()

    def _begin(self, seed: int | None) -> tuple[Setup, Observation]:
        self.close()
        words, role = [*self._words, *flags(seed=seed)], self._link_type.role
        options = self._link_type.options | {"reads": self._reads}
        self._run = run = HeldRun(self._scenario, words, NAME, role, options)
        try:
            return run.setup, _arrays(run.connection.receive())
        except Ended as ended:
            run.fail(ended)

    def _play(self, run: HeldRun, rows: Array) -> Frame:
        """Answers inputs with the action's `rows`, and gives the first frame that is none."""
        try:
            while (frame := run.connection.receive())["type"] == "inputs":
                run.connection.send(self._link.answer(frame, rows))
        except Ended as ended:
            run.fail(ended)
        return frame

    def _observe(self) -> Observation:
        return {name: self._values[name].copy() for name in self._names}


class _Link(ABC):
    """Carries actions over the network of one application."""

    role: str
    options: Frame

    @abstractmethod
    def __init__(self, setup: Setup, fields: list[str]) -> None: ...

    @abstractmethod
    def answer(self, frame: Frame, rows: Array) -> Frame:
        """The actions for a frame of inputs. `rows` has one for each field."""


class _Bids(_Link):
    """Each home bids its price, and runs for the round if it wins."""

    # Replies only move thermostats, which read no more often than this.
    role, options = "controller", {"step_ns": SECOND}

    def __init__(self, setup: Setup, fields: list[str]) -> None:
        self._cap, self._round = setup.market.price_cap, 0
        self._base_degc = np.zeros(len(setup.homes))

    def answer(self, frame: Frame, rows: Array) -> Frame:
        actions = {"type": "actions", "time_ns": frame["time_ns"]}
        homes: list[int] = []
        awards: list[bool] = []
        for batch in frame["inputs"]:
            if batch["kind"] == "round_start":
                self._round, self._base_degc = batch["round"], _unpack(batch["base_degc"])
                prices = _replaced(rows[0], batch["must_run"], self._cap)
                watts = _replaced(_unpack(batch["power_w"]), batch["must_rest"], 0.0)
                bids = {"price": _pack(prices), "quantity_w": _pack(watts)}
                actions["bids"] = {"home": batch["home"], "round": self._round, **bids}
                # Replies that came before it belong to the round that is over.
                homes, awards = [], []
            elif batch["kind"] == "reply" and batch["round"] == self._round:
                homes += batch["home"]
                awards += map(bool, unpack(batch["award_w"]))
        if homes:
            base = _pack(self._base_degc.take(homes))
            actions["setpoints"] = {
                "home": homes,
                "round": self._round,
                "setpoint_degc": base,
                "run": awards,
            }
        return actions


class _Commands(_Link):
    """The first server sends each home the first type of message, and the home sets its fields."""

    role, options = "agents", {"spans": True, "passive": True}

    def __init__(self, setup: Setup, fields: list[str]) -> None:
        roster = setup.welcome["agents"]
        self._homes = list(range(roster["homes"]))
        if len(roster["name"]) == roster["homes"] or None in roster["role"]:
            help = 'in [agents], write home = "Home" and servers = ["Operator"]'
            raise InputError(
                "the environment needs a server, and an agent in every home", help=help
            )
        if wrong := [name for name in fields if name not in setup.welcome["values"]["settable"]]:
            settable = ", ".join(setup.welcome["values"]["settable"])
            raise InputError(f"`{wrong[0]}` cannot be set", help=f"an action can have {settable}")
        self._message, self._fields = roster["messages"][0], fields

    def answer(self, frame: Frame, rows: Array) -> Frame:
        first, sends = 0, []
        sets: list[Frame] = []
        for batch in frame["inputs"]:
            if batch["kind"] == "round_start":
                # The first server follows the homes.
                inputs = [first + len(self._homes)] * len(self._homes)
                fields = dict(zip(self._fields, map(_pack, rows), strict=True))
                sends.append(
                    {"message": self._message, "input": inputs, "to": self._homes, "fields": fields}
                )
            elif batch["kind"] == "message":
                inputs = list(range(first, first + batch["rows"]))
                sets += (
                    {"name": key, "input": inputs, "value": it}
                    for key, it in batch["fields"].items()
                )
            first += batch["rows"]
        return {"type": "actions", "sends": sends, "sets": sets}


def _cost(before: Observation, after: Observation, hours: float) -> float:
    """The mean home's kilowatt-hours, and its kelvin-hours outside the comfortable range."""
    air = after["air_degc"]
    outside = np.abs(air - np.minimum(np.maximum(air, COMFORT_DEGC[0]), COMFORT_DEGC[1]))
    return float(after["total_kwh"][0] - before["total_kwh"][0] + hours * outside.sum()) / len(air)


def _arrays(frame: Frame) -> Observation:
    """A value that a home or the run lacks is 0."""
    arrays = {}
    for name, value in frame["values"].items():
        if type(value) is str:
            array = _unpack(value)
            arrays[name] = np.nan_to_num(array) if _has_nan(array) else array
        else:
            arrays[name] = np.array([value or 0.0])
    return arrays


def _replaced(column: Array, mask: list[bool], value: float) -> Array:
    return np.where(mask, value, column) if True in mask else column


def _has_nan(column: Array) -> bool:
    """A product is several times quicker than `isnan` on a few dozen homes."""
    return math.isnan(column.dot(column))


def _pack(column: Array) -> str:
    return binascii.b2a_base64(column.astype("<f8", copy=False).tobytes(), newline=False).decode()


def _unpack(column: str) -> Array:
    return np.frombuffer(binascii.a2b_base64(column), "<f8")


gymnasium.register("gridwitness/Homes-v0", entry_point=f"{__name__}:Environment")
