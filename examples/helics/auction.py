"""An auction for town.toml, with a supply whose price rises in a straight line."""

import json
from collections.abc import Iterator

import helics as h
from federate import arguments, connect

PRICE_CAP = 1.0
SLOPE = 0.001  # per kWh, for each kW
STATISTICS = {"mean": 0.09, "deviation": 0.03}


class Auction:
    def __init__(self) -> None:
        self.bids: dict[str, dict] = {}
        self.prices: dict[int, float] = {}
        self.awards: dict[tuple[int, str], float] = {}

    def answer(self, message: dict) -> Iterator[dict]:
        if message["type"] == "Clear":
            price, kw = self.clear(message["unresponsive_kw"], message["wholesale_price"])
            self.prices[message["round"]] = price
            yield from map(self.reply, self.bids.values())
            self.bids.clear()
            cleared = {"type": "Cleared", "round": message["round"], "price": price, "kw": kw}
            yield cleared | STATISTICS
        elif message["late"]:
            yield self.reply(message)
            yield {"type": "Done"}
        else:
            self.bids[message["home"]] = message

    def clear(self, kw: float, wholesale: float | None) -> tuple[float, float]:
        floor = 0.05 if wholesale is None else wholesale
        self.awards = {(bid["round"], home): 0.0 for home, bid in self.bids.items()}
        for bid in sorted(self.bids.values(), key=lambda bid: -bid["price"]):
            if bid["price"] < floor + SLOPE * (kw + bid["kw"]):
                break
            kw += bid["kw"]
            self.awards[bid["round"], bid["home"]] = bid["kw"]
        return min(floor + SLOPE * kw, PRICE_CAP), kw

    def reply(self, bid: dict) -> dict:
        echo = {key: bid[key] for key in ("home", "round", "attempt")}
        # A home that was not in the book runs as it would at the usual price.
        usual_kw = bid["kw"] if bid["price"] >= STATISTICS["mean"] else 0.0
        award_kw = self.awards.get((bid["round"], bid["home"]), usual_kw)
        outcome = {"price": self.prices[bid["round"]], "award_kw": award_kw}
        return {"type": "BidRsp"} | outcome | echo | STATISTICS


def serve(federate: h.HelicsFederate, auction: Auction, end: float) -> None:
    endpoint = h.helicsFederateRegisterGlobalEndpoint(federate, "market/bids", "")
    h.helicsFederateEnterExecutingMode(federate)
    while h.helicsFederateRequestTime(federate, end) < end:
        while h.helicsEndpointHasMessage(endpoint):
            message = h.helicsEndpointGetMessage(endpoint)
            for answer in auction.answer(json.loads(message.data)):
                h.helicsEndpointSendBytesTo(endpoint, json.dumps(answer).encode(), message.source)
    h.helicsFederateDisconnect(federate)


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--end", type=float, default=86400, help="in seconds")
    options = parser.parse_args()
    serve(connect("market", options), Auction(), options.end)
