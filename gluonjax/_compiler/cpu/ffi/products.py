"""The matrix product of a recurrent step, as a convolution over a line of points."""

from collections.abc import Callable

from jax import Array, lax

from gluonjax._compiler.cpu.ffi import convolution
from gluonjax._compiler.cpu.ffi.calls import NO_LIMITS, with_gradient_of
from gluonjax._compiler.cpu.ffi.filters import Geometry, moved_to_panels, turned_panels
from gluonjax._compiler.cpu.windows import Axis


def geometry_of(rows: int, weight: Array, lanes: int) -> Geometry:
    """That of `x @ weight.T`."""
    return Geometry((Axis(rows, 1, 1, 1, 0, 0),), weight.shape[1], len(weight), 1, lanes)


def adding_product(weight: Array, rows: int, lanes: int, transposes: bool) -> Callable[[Array, Array], Array]:
    """The function `x @ weight + start`, or with `weight.T`. It suits a loop: the weight is arranged once."""
    geometry = geometry_of(rows, weight, lanes)
    panels = (moved_to_panels if transposes else turned_panels)(lax.stop_gradient(weight), geometry)

    def in_c(x: Array, start: Array, weight: Array, panels: Array) -> Array:
        own = geometry if transposes else geometry.turned
        return convolution.predict(x[None], panels, None, start[None], own, NO_LIMITS)[0]

    def plain(x: Array, start: Array, weight: Array, panels: Array) -> Array:
        return x @ (weight.T if transposes else weight) + start

    return lambda x, start: with_gradient_of(plain, in_c)(x, start, weight, panels)
