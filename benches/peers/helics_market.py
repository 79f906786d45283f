"""The market's messages alone, passed between two Python federates by HELICS.

Each round every home's endpoint sends a 64-byte bid, the auction answers each, and the homes read
the answers. There are no houses, no network and no checks, and time is asked for only when needed.
"""

import argparse
import importlib.util
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

PAYLOAD = bytes(64)
PERIOD_S = 300
LOOPBACK = "--local_interface=127.0.0.1"
ROLES = ("homes", "auction")


def federate(role: str, homes: int, rounds: int, port: int) -> int:
    """Play one side, and give the number of messages that arrived whole."""
    import helics as h

    info = h.helicsCreateFederateInfo()
    h.helicsFederateInfoSetCoreTypeFromString(info, "zmq")
    broker = f"--broker_address=127.0.0.1 --brokerport={port}"
    h.helicsFederateInfoSetCoreInitString(info, f"--federates=1 {LOOPBACK} {broker}")
    h.helicsFederateInfoSetFlagOption(info, h.HELICS_FLAG_UNINTERRUPTIBLE, True)
    h.helicsFederateInfoSetTimeProperty(info, h.HELICS_PROPERTY_TIME_PERIOD, 1.0)
    me = h.helicsCreateMessageFederate(role, info)
    names = [f"home-{home}" for home in range(homes)] if role == "homes" else ["auction"]
    endpoints = [h.helicsFederateRegisterGlobalEndpoint(me, name, "") for name in names]
    h.helicsFederateEnterExecutingMode(me)
    arrived = 0
    for start in range(0, rounds * PERIOD_S, PERIOD_S):
        if role == "homes":
            h.helicsFederateRequestTime(me, start + 1)
            for endpoint in endpoints:
                h.helicsEndpointSendBytesTo(endpoint, PAYLOAD, "auction")
        h.helicsFederateRequestTime(me, start + (5 if role == "homes" else 3))
        for endpoint in endpoints:
            while h.helicsEndpointHasMessage(endpoint):
                message = h.helicsEndpointGetMessage(endpoint)
                arrived += h.helicsMessageGetBytes(message) == PAYLOAD
                if role == "auction":
                    h.helicsEndpointSendBytesTo(
                        endpoint, PAYLOAD, h.helicsMessageGetSource(message)
                    )
    h.helicsFederateDisconnect(me)
    return arrived


def federation(homes: int, rounds: int) -> None:
    """Run a broker and both federates to their end."""
    package = importlib.util.find_spec("helics")
    if package is None or package.origin is None:
        raise SystemExit("run `pip install helics`")
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    broker = [str(Path(package.origin).parent / "install/bin/helics_broker"), "-t", "zmq", "-f2"]
    broker += [LOOPBACK, f"--port={port}", f"--portstart={port + 2}"]
    side = [sys.executable, __file__, f"--homes={homes}", f"--rounds={rounds}", f"--port={port}"]
    with ExitStack() as stack:
        processes = []
        for command in (broker, *([*side, f"--role={role}"] for role in ROLES)):
            processes.append(stack.enter_context(subprocess.Popen(command)))
            stack.callback(processes[-1].kill)
        # The others would wait for ever for one that has failed.
        while (statuses := {process.poll() for process in processes}) != {0}:
            if statuses - {0, None}:
                raise SystemExit("the federation failed")
            time.sleep(0.01)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--homes", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=288)
    parser.add_argument("--role", choices=ROLES, help=argparse.SUPPRESS)
    parser.add_argument("--port", type=int, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.role is None:
        federation(args.homes, args.rounds)
    elif federate(args.role, args.homes, args.rounds, args.port) != args.homes * args.rounds:
        raise SystemExit(f"messages to the {args.role} were lost")


if __name__ == "__main__":
    main()
