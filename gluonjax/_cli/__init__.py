"""The `gluonjax` command."""

import argparse
from collections.abc import Sequence

import gluonjax
from gluonjax._cli import run


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="gluonjax", description="Gluon, compiled by JAX.")
    parser.add_argument("--version", action="version", version=f"gluonjax {gluonjax.__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    run.add_to(commands)
    options = parser.parse_args(arguments)
    status: int = options.handler(options)
    return status
