"""How `tests.clients.timed` calls a program: with a stage, a folder that MXNet prepared, and its own."""

import random
import sys
from pathlib import Path

import numpy as np


def refuse_the_network(event, arguments):
    if event in ("socket.getaddrinfo", "socket.gethostbyname") or (
        event == "socket.connect" and isinstance(arguments[1], tuple)
    ):
        raise RuntimeError("A check tried to download something. Pass pretrained_base=False, or the like.")


def run_stage(*stages):
    """Call the stage that the command line names, and save the arrays that it gives by name."""
    name, shared, own = sys.argv[1:]
    sys.addaudithook(refuse_the_network)
    random.seed(0)
    np.random.seed(0)
    known = {"prepare": lambda shared, own: None} | {stage.__name__: stage for stage in stages}
    np.savez(Path(own) / f"{name}.npz", **known[name](Path(shared), Path(own)) or {})
