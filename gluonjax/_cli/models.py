"""What `inspect` and `export` share: a model's files, and the shapes and dtypes of its inputs."""

import argparse
from collections.abc import Sequence
from typing import Any

import numpy as np

from gluonjax._core.dtypes import as_dtype
from gluonjax._core.errors import MXNetError
from gluonjax._formats.files import MAX_RANK
from gluonjax._graph.ir import Graph

BATCH = "b"


def _shape(text: str) -> tuple[str, tuple[Any, ...]]:
    name, _, listed = text.rpartition("=")
    sizes = [size.strip() for size in listed.strip("()[] ").removesuffix(",").replace("x", ",").split(",")]
    valid = all(size == BATCH or (size.isdecimal() and 0 < int(size) < 2**31) for size in sizes)
    if not name or not valid or sizes.count(BATCH) > 1 or len(sizes) > MAX_RANK:
        raise argparse.ArgumentTypeError(f"{text!r} is not like data=1,3,224,224 or data=b,3,224,224")
    return name, tuple(size if size == BATCH else int(size) for size in sizes)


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
        help="an input's shape, such as data=1,3,224,224, with b for any batch size; once for each input",
    )
    parser.add_argument(
        "--dtype",
        type=_dtype,
        action="append",
        default=[],
        metavar="NAME=DTYPE",
        help="an input's dtype, if it is not float32",
    )


def with_batch(shape: Sequence[Any], batch: int) -> tuple[int, ...]:
    return tuple(batch if size == BATCH else size for size in shape)


def check_input_names(graph: Graph, options: argparse.Namespace) -> None:
    names = [node.name for node in graph.variables]
    for name, _ in (*options.shape, *options.dtype):
        if name not in names:
            listed = ", ".join(map(repr, names[:8])) + (", ..." if len(names) > 8 else "")
            raise MXNetError(f"'{options.symbol}' has no input {name!r}. Its variables are: {listed}.")
    if shapeless := dict(options.dtype).keys() - dict(options.shape).keys():
        raise MXNetError(f"{min(shapeless)!r} has a --dtype, and needs a --shape too.")
