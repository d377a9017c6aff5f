"""What a monitor or a hook is given. MXNet gives bytes and a pointer, and these pass for them too."""

import ctypes

from gluonjax.ndarray.ndarray import BY_POINTER, NDArray


class ShownName(str):
    def decode(self, encoding: str = "utf-8") -> str:
        return str(self)


class ShownArray(NDArray):
    """`NDArray(ctypes.cast(array, NDArrayHandle))` gives this array again."""

    __slots__ = ()

    @classmethod
    def of(cls, array: NDArray) -> NDArray:
        shown = NDArray._alias(array.detach())
        if shown.stype == "default":
            shown.__class__ = cls
        return shown

    @property
    def _as_parameter_(self) -> ctypes.c_void_p:
        BY_POINTER[id(self)] = self
        return ctypes.c_void_p(id(self))
