"""Which loop suits a convolution, and its filter in the order in which that loop reads it."""

from typing import Any, NamedTuple

from jax import Array

from gluonjax._compiler.cpu.ffi.moves import Index, Spacing, every, moved
from gluonjax._compiler.cpu.ffi.sums import Columns, Kind
from gluonjax._compiler.cpu.windows import Axes, tap_count

_TO_ADD_LANES = 8
"""Adding up the lanes of a vector costs about as much as this many products."""


class Geometry(NamedTuple):
    axes: Axes
    channels: int
    filters: int
    groups: int
    lanes: int

    def sizes(self, field: str) -> list[int]:
        return [getattr(axis, field) for axis in self.axes]

    @property
    def is_depthwise(self) -> bool:
        return self.channels == self.filters == self.groups > 1

    @property
    def turned(self) -> "Geometry":
        """With the channels of the transposed convolution."""
        return self._replace(channels=self.filters, filters=self.channels)

    @property
    def columns(self) -> Columns:
        axes, channels, filters, groups, lanes = self
        inputs, outputs, taps = channels // groups, filters // groups, tap_count(axes)
        if self.is_depthwise:
            return Columns(Kind.DEPTHWISE, 1, filters, lanes)
        if groups > 1 and inputs == outputs < lanes and lanes % inputs == 0:
            return Columns(Kind.GROUPED, 1, filters, lanes, inputs)
        along_terms = outputs * (taps * -(-inputs // lanes) + _TO_ADD_LANES)
        is_narrow = 2 * outputs < lanes and 3 * along_terms < 2 * taps * inputs and inputs > 1
        return Columns(Kind.NARROW if is_narrow else Kind.DENSE, groups, outputs, lanes)


def in_panels(weight: Any, geometry: Geometry) -> Any:
    """A filter, in NumPy or JAX, with the axes (group, panel, tap, input, output).

    For the kind `NARROW`, the outputs come before the taps.
    """
    columns, xp = geometry.columns, weight.__array_namespace__()
    grouped = weight.reshape(columns.groups, columns.size, weight.shape[1], -1)
    if spare := columns.panels * columns.width - columns.size:
        grouped = xp.pad(grouped, [(0, 0), (0, spare), (0, 0), (0, 0)])
    panels = grouped.reshape(columns.groups, columns.panels, columns.width, *grouped.shape[2:])
    return panels.swapaxes(3 if columns.kind is Kind.NARROW else 2, 4)


def moved_to_panels(weight: Array, geometry: Geometry) -> Array:
    """`in_panels`, which for a large filter is several times faster, and has no gradient."""
    columns, inputs, taps = geometry.columns, weight.shape[1], tap_count(geometry.axes)
    if columns.kind is Kind.NARROW:
        return in_panels(weight, geometry)
    width, length = columns.width, inputs * taps
    return moved(
        weight,
        (columns.groups, columns.panels, taps, inputs, width),
        Index(columns.groups, every(columns.size * length), every(columns.panels * length * width)),
        Index(columns.size, every(length), Spacing(width, length * width, 1)),
        Index(length, every(1), Spacing(taps, width, inputs * width)),
        transposes=True,
    )


def rows_in_panels(rows: Array, columns: Columns, is_group_first: bool) -> Array:
    """A matrix for each group, with the axes (group, panel, row, column)."""
    count, width = rows.size // (columns.groups * columns.size), columns.width
    by_group, by_row = (count, 1) if is_group_first else (1, columns.groups)
    return moved(
        rows,
        (columns.groups, columns.panels, count, width),
        Index(columns.groups, every(by_group * columns.size), every(columns.panels * count * width)),
        Index(count, every(by_row * columns.size), every(width)),
        Index(columns.size, every(1), Spacing(width, count * width, 1)),
        transposes=False,
    )


def turned_panels(weight: Array, geometry: Geometry) -> Array:
    """`moved_to_panels` for the transposed convolution, whose inputs are the filter's outputs."""
    columns, taps, groups = geometry.turned.columns, tap_count(geometry.axes), geometry.groups
    outputs, width = geometry.filters // groups, columns.width
    if columns.kind is not Kind.DENSE:
        turned = weight.reshape(groups, outputs, -1, taps).swapaxes(1, 2).reshape(-1, outputs, taps)
        return moved_to_panels(turned, geometry.turned)
    shape, panel = (groups, columns.panels, taps, outputs, width), taps * outputs * width
    if taps == 1:
        return rows_in_panels(weight, columns, is_group_first=True).reshape(shape)
    return moved(
        weight,
        shape,
        Index(geometry.filters, every(columns.size * taps), Spacing(outputs, columns.panels * panel, width)),
        Index(columns.size, every(taps), Spacing(width, panel, 1)),
        Index(taps, every(1), every(outputs * width)),
        transposes=True,
    )
