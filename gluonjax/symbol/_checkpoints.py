"""Checkpoints: a graph in `prefix-symbol.json`, and its parameters in `prefix-0000.params`."""

from collections.abc import Mapping

from gluonjax._core.errors import MXNetError
from gluonjax._formats.files import Path, path_of, write_files
from gluonjax.ndarray import NDArray
from gluonjax.ndarray._files import array_writer, load_named
from gluonjax.symbol._files import load
from gluonjax.symbol.symbol import Symbol

_Arrays = dict[str, NDArray]


def tagged(arg_params: Mapping[str, NDArray], aux_params: Mapping[str, NDArray]) -> _Arrays:
    groups = {"arg": arg_params, "aux": aux_params}
    return {f"{kind}:{name}": value for kind, group in groups.items() for name, value in group.items()}


def _file_names(prefix: Path, epoch: int) -> tuple[str, str]:
    if not hasattr(epoch, "__index__"):
        raise TypeError(f"epoch must be a whole number, not {epoch!r}.")
    return f"{path_of(prefix)}-symbol.json", f"{path_of(prefix)}-{epoch:04d}.params"


def write_checkpoint(
    prefix: Path, epoch: int, symbol: Symbol | None, params: Mapping[str, NDArray], remove_amp_cast: bool
) -> tuple[str, str]:
    symbol_file, params_file = names = _file_names(prefix, epoch)
    writers = {params_file: array_writer(params)}
    if symbol is not None:
        text = symbol.tojson(remove_amp_cast).encode()
        writers[symbol_file] = lambda stream: stream.write(text)
    write_files(writers)
    return names


def save_checkpoint(
    prefix: Path,
    epoch: int,
    symbol: Symbol | None,
    arg_params: Mapping[str, NDArray],
    aux_params: Mapping[str, NDArray],
    remove_amp_cast: bool = True,
) -> None:
    """Write the parameters, and the graph unless `symbol` is None.

    Args:
        prefix, epoch: they name the files, `prefix-symbol.json` and for epoch 3 `prefix-0003.params`.
        symbol: the graph.
        arg_params, aux_params: the trained arrays and the auxiliary states, each by name.
        remove_amp_cast: whether the casts of mixed precision are left out of the graph.
    """
    write_checkpoint(prefix, epoch, symbol, tagged(arg_params, aux_params), remove_amp_cast)


def load_params(prefix: Path, epoch: int) -> tuple[_Arrays, _Arrays]:
    """The arguments and the auxiliary states that were saved as `prefix` and `epoch`, each by name."""
    return read_params(_file_names(prefix, epoch)[1])


def read_params(params_file: Path) -> tuple[_Arrays, _Arrays]:
    groups: dict[str, _Arrays] = {"arg": {}, "aux": {}}
    for key, value in load_named(params_file).items():
        kind, _, name = key.partition(":")
        if kind not in groups:
            problem = f"Cannot load '{params_file}': {key!r} starts with neither 'arg:' nor 'aux:'"
            raise MXNetError(f"{problem}. A file from save_parameters() is read by load_parameters().")
        groups[kind][name] = value
    return groups["arg"], groups["aux"]


def load_checkpoint(prefix: Path, epoch: int) -> tuple[Symbol, _Arrays, _Arrays]:
    """The graph, the arguments and the auxiliary states that were saved as `prefix` and `epoch`."""
    return load(_file_names(prefix, epoch)[0]), *load_params(prefix, epoch)
