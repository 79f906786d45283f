"""A controller with the delayed-response bug, its fix, and a hunt that tells them apart."""

import gridwitness
from gridwitness import SECOND, Controller, Reply


class Hasty(Controller):
    step_ns = SECOND

    def on_round(self) -> None:
        too_warm_k = self.air_degc - self.base_degc
        self.bid(0.09 + 0.02 * too_warm_k, self.demand_w)

    def on_reply(self, reply: Reply) -> None:
        if reply.round != self.round:
            return
        if self.now_ns - self.bid_ns > 30 * SECOND:
            self.on_round()  # The bug: the price is in hand, but the round is taken for lost.
        else:
            self.follow(reply)

    def follow(self, reply: Reply) -> None:
        self.set_setpoint(self.base_degc + (1 if reply.price > reply.mean else -1))


class Patient(Hasty):
    def on_reply(self, reply: Reply) -> None:
        if reply.round == self.round:
            self.follow(reply)


if __name__ == "__main__":
    for controller in (Hasty, Patient):
        hunt = gridwitness.hunt("market-bid", set={"duration": "1h"}, controller=controller)
        print(controller.__name__, hunt.verdict, *hunt.findings.description)
