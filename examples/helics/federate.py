"""What the example federates share: how to connect."""

import argparse

import helics as h


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--broker", default="127.0.0.1", help="HOST or HOST:PORT")
    parser.add_argument("--core", default="zmq")
    return parser


def connect(name: str, options: argparse.Namespace) -> h.HelicsCombinationFederate:
    info = h.helicsCreateFederateInfo()
    h.helicsFederateInfoSetCoreTypeFromString(info, options.core)
    h.helicsFederateInfoSetBroker(info, options.broker)
    h.helicsFederateInfoSetCoreInitString(info, "--federates=1 --local_interface=127.0.0.1")
    return h.helicsCreateCombinationFederate(name, info)
