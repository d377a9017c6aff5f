"""What `inspect` and `export` share: a model's files, and the shapes and dtypes of its inputs."""

import argparse
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from gluonjax._core.dtypes import as_dtype
from gluonjax._core.errors import MXNetError
from gluonjax._formats.files import MAX_RANK
from gluonjax._graph.ir import Graph

BATCH = "b"
_OTHER_OPEN_SIZE = 64
"""What stands for an open size that is not the batch's, in a sample."""


def _shape(text: str) -> tuple[str, tuple[Any, ...]]:
    name, _, listed = text.rpartition("=")
    listed = listed.strip("()[] ")
    sizes = [size.strip() for size in listed.removesuffix(",").split("," if "," in listed else "x")]
    valid = all(
        re.fullmatch(r"([1-9]\d?\*)?[A-Za-z]\w*", s) or (s.isdecimal() and 0 < int(s) < 2**31) for s in sizes
    )
    if not name or not valid or len(sizes) > MAX_RANK:
        raise argparse.ArgumentTypeError(f"{text!r} is not like data=1,3,224,224 or data=b,3,224,224")
    return name, tuple(int(size) if size.isdecimal() else size for size in sizes)


def _dtype(text: str) -> tuple[str, np.dtype]:
    name, _, dtype = text.rpartition("=")
    try:
        return name, as_dtype(dtype if name else "")
    except (TypeError, ValueError, SyntaxError):
        raise argparse.ArgumentTypeError(f"{text!r} is not like data=float32 or data=int32") from None


def add_model_arguments(parser: argparse.ArgumentParser, required: bool) -> None:
    parser.add_argument("symbol", help="the graph, such as model-symbol.json")
    parser.add_argument("params", nargs=None if required else "?", help="such as model-0000.params")
    parser.add_argument(
        "--shape",
        type=_shape,
        action="append",
        default=[],
        required=required,
        metavar="NAME=SIZES",
        help="each input's shape, such as data=1,3,224,224, with a name such as b for any size",
    )
    parser.add_argument(
        "--dtype",
        type=_dtype,
        action="append",
        default=[],
        metavar="NAME=DTYPE",
        help="an input's dtype, if it is not float32",
    )


def with_sizes(shape: Sequence[Any], batch: int, others: Iterable[Sequence[Any]] = ()) -> tuple[int, ...]:
    """A sample's shape, with a number for each name. It agrees with those for the `others`."""
    sizes = (size for each in (shape, *others) for size in each if isinstance(size, str))
    multiplied = {size.rpartition("*")[2] for size in sizes if "*" in size}

    def number(size: str) -> int:
        factor, _, name = size.rpartition("*")
        return int(factor or 1) * (2 if name in multiplied else batch if name == BATCH else _OTHER_OPEN_SIZE)

    return tuple(number(size) if isinstance(size, str) else size for size in shape)


def check_input_names(graph: Graph, options: argparse.Namespace) -> None:
    names = [node.name for node in graph.variables]
    for name, _ in (*options.shape, *options.dtype):
        if name not in names:
            listed = ", ".join(map(repr, names[:8])) + (", ..." if len(names) > 8 else "")
            raise MXNetError(f"'{options.symbol}' has no input {name!r}. Its variables are: {listed}.")
    if shapeless := dict(options.dtype).keys() - dict(options.shape).keys():
        raise MXNetError(f"{min(shapeless)!r} has a --dtype, and needs a --shape too.")
