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
        self._shift = self.home.deadband_k / 2 if self.home.predictive_bidding else 0.0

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
            self._answer(reply)

    def on_timer(self) -> None:
        if not self.is_waiting:
            return
        if self.home.on_timeout == "retry" and self.attempts >= self.home.attempts:
            self._adjust(self.tolerated(self.heard) if self.home.without_reply == "keep" else 0.0)
        else:
            self._send()

    def offer(self, strain: float) -> tuple[float, float]:
        """The price and the watts to bid at this strain."""
        home, shift = self.home, self._shift
        if home.dispatch == "award":
            if self.must_rest:
                return 0.0, 0.0
            if self.must_run:
                return self.market.price_cap, self.power_w
            # A running unit bids higher than an idle one, which spares it starts.
            strain = self._clamp(strain + shift if self.running else strain - shift)
            return self._price(strain), self.power_w
        early_stop, early_start = (shift, 0.0) if self.running else (0.0, shift)
        if strain < early_stop + home.range_low_k:
            return 0.0, 0.0
        if strain > home.range_high_k - early_start:
            return self.market.price_cap, self.demand_w
        return self._price(strain), self.demand_w

    def tolerated(self, reply: Reply) -> float:
        """The strain that the home puts up with at this price."""
        if reply.price >= self.market.price_cap:
            return self.home.range_high_k
        mean, deviation = self._statistics(reply)
        if deviation < PRICE_STEP:
            return 0.0
        span, slope = self._half(reply.price > mean)
        share = (reply.price - mean) / (slope * deviation)
        return span if share > 1 else -span if share < -1 else share * span

    def _price(self, strain: float) -> float:
        mean, deviation = self._statistics(self.heard)
        span, slope = self._half(strain > 0)
        if span == 0 or deviation < PRICE_STEP:
            return mean
        return mean + strain * slope * deviation / span

    def _statistics(self, reply: Reply) -> tuple[float, float]:
        """Under awards, the nearest mean and deviation that keep the ramp rising below the cap."""
        if self.home.dispatch != "award":
            return reply.mean, reply.deviation
        top, slope = self.market.price_cap - PRICE_STEP, self.home.ramp_high
        mean = min(reply.mean, top - slope * PRICE_STEP)
        return mean, max(min(reply.deviation, (top - mean) / slope), PRICE_STEP)

    def _clamp(self, strain: float) -> float:
        return min(max(strain, self.home.range_low_k), self.home.range_high_k)

    def _answer(self, reply: Reply) -> None:
        strain, (price, watts) = self.tolerated(reply), self.order
        if self.home.dispatch != "award":
            shift = -self._shift if price > reply.price else self._shift
            self._adjust(self._clamp(strain + shift))
        elif self.power_w > 0:
            has_won = reply.award_w > 0 and reply.award_w >= watts / 2
            self.is_waiting = False
            self.dispatch(has_won or (self.running and self.must_run), self._setpoint(strain))
        else:
            self._adjust(strain)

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
        self.set_setpoint(self._setpoint(strain))

    def _setpoint(self, strain: float) -> float:
        return self.base_degc + (-strain if self.heating else strain)
