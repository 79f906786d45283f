"""An auction in Python."""

from abc import abstractmethod
from dataclasses import asdict, dataclass
from itertools import groupby

from ._wire import Connection, Frame, unpack
from .participant import Participant


@dataclass(frozen=True, slots=True)
class Bid:
    """A bid that has reached the auction."""

    #: An index into `setup.homes`.
    home: int
    round: int
    attempt: int
    at_ns: int
    price: float
    quantity_w: float


@dataclass(frozen=True, slots=True)
class Book:
    """A round, when its bid window closes."""

    round: int
    time_ns: int
    #: In order of arrival. A home may have several.
    bids: list[Bid]
    #: The load that buys at any price.
    unresponsive_w: float
    wholesale_price: float | None
    capacity_w: float | None


@dataclass(frozen=True, slots=True)
class Clearing:
    """A round's outcome. The mean and deviation are by default the built-in rolling ones."""

    price: float
    quantity_w: float
    mean: float | None = None
    deviation: float | None = None


class Auction(Participant):
    """Clears each round. Every bid is answered with its round's price, and a late one at once."""

    role = "auction"

    @abstractmethod
    def clear(self, book: Book) -> Clearing:
        """Finds the round's price."""

    def answers(self, bid: Bid) -> bool:
        """Whether this bid gets a reply of its own."""
        return True

    def _play(self, connection: Connection) -> None:
        for frame in connection:
            time_ns, bids = frame["time_ns"], _bids(frame["bids"])
            if frame["type"] == "bids":
                answer = {"type": "replies", "replies": self._replies(bids)}
            else:
                limits = (frame[key] for key in ("unresponsive_w", "wholesale_price", "capacity_w"))
                clearing = asdict(self.clear(Book(frame["round"], time_ns, list(bids), *limits)))
                is_broadcast = self.setup.market.reply == "broadcast"
                replies = [{"round": frame["round"]}] if is_broadcast else self._replies(bids)
                given = {key: value for key, value in clearing.items() if value is not None}
                answer = {"type": "cleared", "replies": replies, **given}
            connection.send({"time_ns": time_ns, **answer})

    def _replies(self, bids: list[Bid]) -> list[Frame]:
        replies = []
        for round, group in groupby(filter(self.answers, bids), lambda bid: bid.round):
            homes, attempts = zip(*((bid.home, bid.attempt) for bid in group), strict=True)
            replies.append({"round": round, "home": homes, "attempt": attempts})
        return replies


def _bids(batch: Frame) -> list[Bid]:
    batch = batch | {key: unpack(batch[key]) for key in ("price", "quantity_w")}
    return list(map(Bid, *(batch[key] for key in Bid.__dataclass_fields__)))
