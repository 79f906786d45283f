"""Two plain federates. The house bids by message, and the utility publishes a price."""

import json

import helics as h
from federate import arguments, connect

PERIOD, ROUNDS, SLOW_ROUND = 300, 6, 3


def house(federate: h.HelicsFederate, impatient: bool) -> None:
    endpoint = h.helicsFederateRegisterEndpoint(federate, "bids", "")
    price = h.helicsFederateRegisterSubscription(federate, "utility/price", "")
    setpoint = h.helicsFederateRegisterTypePublication(federate, "setpoint", "double", "degC")
    h.helicsFederateEnterExecutingMode(federate)
    for number in range(ROUNDS):
        bid = json.dumps({"type": "Bid", "round": number, "kw": 3.5}).encode()
        h.helicsFederateRequestTime(federate, number * PERIOD + 1)
        h.helicsEndpointSendBytesTo(endpoint, bid, "utility/bids")
        h.helicsFederateRequestTime(federate, number * PERIOD + 30)
        if impatient and not h.helicsInputIsUpdated(price):
            h.helicsEndpointSendBytesTo(endpoint, bid, "utility/bids")  # the bug
        h.helicsFederateRequestTime(federate, number * PERIOD + 90)
        h.helicsPublicationPublishDouble(setpoint, 22 + 10 * h.helicsInputGetDouble(price))


def utility(federate: h.HelicsFederate) -> None:
    endpoint = h.helicsFederateRegisterEndpoint(federate, "bids", "")
    price = h.helicsFederateRegisterTypePublication(federate, "price", "double", "$/kWh")
    h.helicsFederateEnterExecutingMode(federate)
    for number in range(ROUNDS):
        h.helicsFederateRequestTime(
            federate, number * PERIOD + (55 if number == SLOW_ROUND else 10)
        )
        kw = 0.0
        while h.helicsEndpointHasMessage(endpoint):
            kw += json.loads(h.helicsEndpointGetMessage(endpoint).data)["kw"]
        h.helicsPublicationPublishDouble(price, 0.05 + 0.01 * kw)
    h.helicsFederateRequestTime(federate, ROUNDS * PERIOD)


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("role", choices=["house", "utility"])
    parser.add_argument("--impatient", action="store_true", help="bid again if the price is late")
    options = parser.parse_args()
    federate = connect(options.role, options)
    h.helicsFederateSetFlagOption(federate, h.HELICS_FLAG_UNINTERRUPTIBLE, True)
    if options.role == "house":
        house(federate, options.impatient)
    else:
        utility(federate)
    h.helicsFederateDisconnect(federate)
