"""A graph for Graphviz that is of use without Graphviz too."""

import os
import shutil
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from gluonjax._core.errors import user_stacklevel
from gluonjax._core.text import printable
from gluonjax._formats.files import write_files

_NO_PACKAGE = "Python's graphviz package is not installed (it is in gluonjax's extra `plots`)"
_NO_PROGRAM = "Graphviz's program `dot` is not on the PATH"


def label(*lines: str) -> str:
    """Text in DOT's quotes, in which nothing is an escape, an entity, HTML or a port."""
    escaped = (printable(line).replace("\\", "\\\\").replace("&", "&amp;") for line in lines)
    return '"{}"'.format("\\n".join(escaped).replace('"', '\\"'))


def statement(subject: str, attributes: Mapping[str, str]) -> str:
    return f"\t{subject} [{' '.join(f'{key}={value}' for key, value in attributes.items())}]\n"


class _Fallback:
    """Where no picture can be made, `render` and `view` write the text form, and a notebook has its own."""

    filepath: str
    _text = ""
    _html: Callable[[], str | None] = str

    def _missing(self) -> str | None:
        return None if shutil.which("dot") else _NO_PROGRAM

    def _as_text(self, filename: Any = None, directory: Any = None, *args: Any, **kwargs: Any) -> str:
        path = f"{self.save(filename, directory=directory)}.txt"  # type: ignore[attr-defined]
        write_files({path: lambda stream: stream.write(f"{self._text}\n".encode())})
        warnings.warn(
            f"{self._missing()}, so the graph is written as text: {path}", stacklevel=user_stacklevel()
        )
        return path

    def render(self, *args: Any, **kwargs: Any) -> Any:
        return (self._as_text if self._missing() else super().render)(*args, **kwargs)  # type: ignore[misc]

    def view(self, *args: Any, **kwargs: Any) -> Any:
        if not self._missing():
            return super().view(*args, **kwargs)  # type: ignore[misc]
        print(self._text)
        return self._as_text(*args, **kwargs)

    def _repr_mimebundle_(self, *args: Any, **kwargs: Any) -> Any:
        if not self._missing():
            return super()._repr_mimebundle_(*args, **kwargs)  # type: ignore[misc]
        return {"text/plain": self._text} | ({"text/html": html} if (html := self._html()) else {})

    def __repr__(self) -> str:
        return self._text


class _Source(_Fallback):
    """Stands in for `graphviz.Digraph`, with its `source`, `save`, `render` and `view`."""

    def __init__(self, name: str, format: str, body: Sequence[str]) -> None:
        self.name, self.format, self.body = name, format, list(body)
        self.filename, self.directory = f"{name}.gv", ""

    def _missing(self) -> str:
        return _NO_PACKAGE

    @property
    def source(self) -> str:
        return f"digraph {label(self.name)} {{\n{''.join(self.body)}}}\n"

    def __str__(self) -> str:
        return self.source

    def save(self, filename: Any = None, directory: Any = None) -> str:
        self.filename, self.directory = filename or self.filename, directory or self.directory
        self.filepath = os.path.join(self.directory, self.filename)
        os.makedirs(os.path.dirname(self.filepath) or ".", exist_ok=True)
        write_files({self.filepath: lambda stream: stream.write(self.source.encode())})
        return self.filepath

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"The graph has no {name!r}. {_NO_PACKAGE}.")


def digraph(name: str, format: str, body: Sequence[str], text: str, html: Callable[[], str | None]) -> Any:
    """A `graphviz.Digraph` of these statements, if there is that package."""
    kind: type = _Source
    try:
        import graphviz

        kind = type("Digraph", (_Fallback, graphviz.Digraph), {})
    except ImportError:
        pass
    graph = kind(name=name, format=format, body=body)
    graph._text, graph._html = text, html
    return graph
