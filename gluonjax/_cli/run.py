"""`gluonjax run`: Python, with `import mxnet` giving gluonjax."""

import argparse
import ast
import gc
import importlib.util
import os
import runpy
import sys
import warnings
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from gluonjax import compat, distributed, gluon  # noqa: F401  What is loaded by now is frozen below.
from gluonjax._cli.compilation_cache import keeping_programs
from gluonjax._cli.releases import sign_of_release_2
from gluonjax._cli.uses import find_uses


def add_to(commands: Any) -> None:
    parser = commands.add_parser(
        "run",
        help="run an MXNet program unchanged",
        description="Run a script or a module, with `import mxnet` giving gluonjax.",
        usage="%(prog)s [-h] [--no-cache] [--mxnet {1,2}] (script | -m module) [argument ...]",
    )
    parser.add_argument("-m", dest="is_module", action="store_true", help="run a module, by name")
    parser.add_argument("--no-cache", action="store_true", help="neither read nor keep compiled programs")
    parser.add_argument(
        "--mxnet",
        type=int,
        choices=(1, 2),
        help="the release to behave as: 1, unless the script can only be 2's",
    )
    parser.add_argument("command", nargs=argparse.REMAINDER, help="what to run, and its arguments")
    parser.set_defaults(handler=partial(_run, parser))


def _module_exists(name: str) -> bool:
    try:
        return importlib.util.find_spec(name) is not None
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise  # a parent package exists, and fails to import something else
        return False


def _release_of(script: str) -> int | None:
    """2 for a script that only MXNet 2 could run. One that cannot be read is left for Python to report."""
    try:
        with warnings.catch_warnings(action="ignore"):
            trees = [ast.parse(Path(script).read_bytes())] if os.path.isfile(script) else []
    except (OSError, SyntaxError, ValueError, RecursionError):
        return None
    if (sign := sign_of_release_2(trees, find_uses(trees))) is None:
        return None
    print(f"gluonjax: running as MXNet 2.0, since the script uses {sign}. See --mxnet.", file=sys.stderr)
    return 2


def _run(parser: argparse.ArgumentParser, options: argparse.Namespace) -> int:
    if not options.command:
        parser.error("give a script, or -m and a module")
    target = options.command[0]
    sys.argv = list(options.command)
    home = os.getcwd() if options.is_module else os.path.dirname(os.path.realpath(target))
    sys.path[: 0 if sys.flags.safe_path else 1] = [home]
    compat.install(options.mxnet or (None if options.is_module else _release_of(target)))
    if not (_module_exists(target) if options.is_module else os.path.exists(target)):
        parser.error(f"there is no {'module' if options.is_module else 'file'} {target!r}")
    gc.freeze()  # JAX's modules stay to the end, and each pass of the collector over them takes 0.1 s
    try:
        if "DMLC_ROLE" in os.environ:  # a script may ask for its devices before it makes its kvstore
            distributed.initialize()
        with nullcontext() if options.no_cache else keeping_programs():
            if options.is_module:
                runpy.run_module(target, run_name="__main__", alter_sys=True)
            else:
                runpy.run_path(target, run_name="__main__")
    except Exception as error:
        frames = error.__traceback__  # start at the program, as Python itself would
        while frames is not None and frames.tb_frame.f_globals.get("__name__") in (__name__, "runpy"):
            frames = frames.tb_next
        sys.excepthook(type(error), error.with_traceback(frames), frames)
        return 1
    return 0
