"""The built-in controller in Python, to copy or to subclass. It gives the same digest."""

from .controller import Controller, Reply

#: A smaller deviation of prices is taken for none.
PRICE_STEP = 0.0001


class RampController(Controller):
    """Bids more the less comfortable the home is, and gives up comfort the more power costs.

    It works on the *strain*: the kelvins by which the home is warmer than its base setpoint when it
    cools, or colder when it heats.
    """

    def start(self) -> None:
        price = self.market.initial_price
        #: The last reply that it acted on: all that it knows of the market.
        self.heard = Reply(0, price, price, self.market.initial_deviation)
        self.is_waiting = False
        self.attempts = 0
        self.order = (0.0, 0.0)

    def on_round(self) -> None:
        if self.is_waiting and self.home.without_reply == "base":
            self.set_setpoint(self.base_degc, self.round - 1)
        warmer = self.air_degc - self.base_degc
        self.order = self.offer(-warmer if self.heating else warmer)
        self.attempts = 0
        self._send()

    def on_reply(self, reply: Reply) -> None:
        if not self.is_waiting or reply.round != self.round:
            return
        home = self.home
        if home.on_timeout == "rebid" and self.now_ns > self.bid_ns + home.response_timeout_ns:
            # The delayed-bid-response bug: the price is in hand, but the round is taken for lost.
            self._send()
        else:
            self.heard = reply
            self._adjust(self.tolerated(reply))

    def on_timer(self) -> None:
        if not self.is_waiting:
            return
        if self.home.on_timeout == "retry" and self.attempts >= self.home.attempts:
            self._adjust(self.tolerated(self.heard) if self.home.without_reply == "keep" else 0.0)
        else:
            self._send()

    def offer(self, strain: float) -> tuple[float, float]:
        """The price and the watts to bid at this strain."""
        home, heard = self.home, self.heard
        if strain < home.range_low_k:
            return 0.0, 0.0
        if strain > home.range_high_k:
            return self.market.price_cap, self.demand_w
        span, slope = self._half(strain > 0)
        if span == 0 or heard.deviation < PRICE_STEP:
            return heard.mean, self.demand_w
        return heard.mean + strain * slope * heard.deviation / span, self.demand_w

    def tolerated(self, reply: Reply) -> float:
        """The strain that the home puts up with at this price."""
        if reply.deviation < PRICE_STEP:
            return 0.0
        span, slope = self._half(reply.price > reply.mean)
        share = (reply.price - reply.mean) / (slope * reply.deviation)
        return span if share > 1 else -span if share < -1 else share * span

    def _half(self, is_high: bool) -> tuple[float, float]:
        home = self.home
        return (
            (home.range_high_k, home.ramp_high) if is_high else (-home.range_low_k, home.ramp_low)
        )

    def _send(self) -> None:
        self.is_waiting = True
        self.attempts += 1
        self.bid(*self.order)
        if self.home.on_timeout in ("resend", "retry"):
            self.set_timer(self.home.response_timeout_ns)

    def _adjust(self, strain: float) -> None:
        self.is_waiting = False
        self.set_setpoint(self.base_degc + (-strain if self.heating else strain))
