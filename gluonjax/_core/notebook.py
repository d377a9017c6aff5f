"""How an object offers HTML to a notebook."""

from gluonjax._core.modes import modes


class Displayed:
    """Subclasses define `_html`, which only reads, and imports what it needs when it is called."""

    __slots__ = ()

    def _html(self) -> str:
        raise NotImplementedError

    def _repr_html_(self) -> str | None:
        """None makes the notebook show `repr`, as for a half-built object or a graph with a mistake."""
        try:
            return self._html() if modes.trace is None else None
        except Exception:
            return None
