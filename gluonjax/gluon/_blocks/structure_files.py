"""The JSON of `Block.save`: the tree of blocks, and the graph of each that is compiled."""

import itertools
import json
from collections.abc import Iterator
from typing import Any

from gluonjax._core.errors import MXNetError, located
from gluonjax._formats.files import Path, Unreadable, path_of, reading, write_files
from gluonjax.gluon._parameters.loading import saved_values
from gluonjax.ndarray._files import array_writer, load_named


def _file_names(prefix: Path) -> tuple[str, str]:
    return f"{path_of(prefix)}-model.json", f"{path_of(prefix)}-model.params"


def _key(block: Any, numbers: Iterator[int]) -> str:
    """Blocks are numbered parents first."""
    return f"{type(block).__name__.lower()}{next(numbers)}"


def _described(block: Any, numbers: Iterator[int]) -> dict[str, Any]:
    if block._backend_chain() is not None:
        raise MXNetError(
            located("save() of a block that a backend has changed is not supported. Use export().")
        )
    key, entry = _key(block, numbers), {"orig_name": block.name}
    if (compiled := getattr(block, "_cached_graph", None)) is not None:
        entry["hybridized"] = bool(compiled)
    if compiled:
        entry |= {"in_format": block._in_format, "out_format": block._out_format}
        entry |= {"inputs": [each.tojson() for each in compiled[0]], "symbol": compiled[1].tojson()}
    entry["children"] = {child.name: label for label, child in block._children.items()}
    for child in block._children.values():
        entry |= _described(child, numbers)
    return {key: entry}


def save_structure(block: Any, prefix: Path) -> None:
    structure_file, params_file = _file_names(prefix)
    text = json.dumps(_described(block, itertools.count())).encode()
    arrays = array_writer(saved_values(block._collect_params_with_prefix()))
    write_files({params_file: arrays, structure_file: lambda stream: stream.write(text)})


def _paired(
    block: Any, parent: Any, numbers: Iterator[int], saved_path: str | None, path: str
) -> Iterator[tuple[Any, bool, str, str]]:
    """Each block, whether it was compiled, and its attribute path in the file and here."""
    if (entry := parent.get(key := _key(block, numbers))) is None:
        raise Unreadable(
            f"it is of another model: it has no {key}, for the block at {path[:-1] or 'the top'}"
        )
    saved_path = "" if saved_path is None else f"{saved_path}{parent['children'][entry['orig_name']]}."
    yield block, bool(entry.get("hybridized")), saved_path, path
    for label, child in block._children.items():
        yield from _paired(child, entry, numbers, saved_path, f"{path}{label}.")


def load_structure(block: Any, prefix: Path) -> None:
    structure_file, params_file = _file_names(prefix)
    with reading(structure_file) as stream:
        try:
            pairs = list(_paired(block, json.load(stream), itertools.count(), None, ""))
        except (ValueError, LookupError, AttributeError, TypeError, RecursionError):
            raise Unreadable("it is damaged, or was not written by a block's save()") from None
    arrays = load_named(params_file)
    # A child that is registered under a name made at random has another one in each run.
    renamed = {saved + name: path + name for each, _, saved, path in pairs for name in each._reg_params}
    own = block._collect_params_with_prefix()
    block.load_dict({name if name in own else renamed.get(name, name): each for name, each in arrays.items()})
    for each, was_compiled, *_ in pairs:
        if was_compiled:
            each.hybridize()
