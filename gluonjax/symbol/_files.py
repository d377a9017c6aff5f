"""`sym.load` and `sym.load_json`."""

import io

from gluonjax._formats.files import Path, blaming, reading
from gluonjax._formats.graph_reader import read_graph
from gluonjax.symbol.symbol import Symbol


def load(fname: Path) -> Symbol:
    """The graph in a symbol file of any MXNet release.

    Args:
        fname: the path of the JSON file.
    """
    with reading(fname) as stream:
        return Symbol._from_entries(read_graph(stream).outputs)


def load_json(json_str: str) -> Symbol:
    """The graph in the text of a symbol file.

    Args:
        json_str: the JSON, as `Symbol.tojson` gives it.
    """
    if not isinstance(json_str, str):
        raise TypeError(f"load_json takes a string, not a {type(json_str).__name__}.")
    with blaming("the graph"):
        return Symbol._from_entries(read_graph(io.BytesIO(json_str.encode(errors="replace"))).outputs)
