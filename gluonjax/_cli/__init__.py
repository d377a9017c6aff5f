"""The `gluonjax` command."""

import argparse
import os
import sys
from collections.abc import Sequence

import gluonjax
from gluonjax._cli import check, export, inspect, run
from gluonjax._core.errors import MXNetError, without_place


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="gluonjax", description="Gluon, compiled by JAX.")
    parser.add_argument("--version", action="version", version=f"gluonjax {gluonjax.__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for command in (run, check, inspect, export):
        command.add_to(commands)
    options = parser.parse_args(arguments)
    try:
        status: int = options.handler(options)
        sys.stdout.flush()
    except MXNetError as error:
        print(f"gluonjax: error: {without_place(error)}", file=sys.stderr)
        return 1
    except BrokenPipeError:  # as in `gluonjax inspect ... | head`; Python would report it again at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    return status
