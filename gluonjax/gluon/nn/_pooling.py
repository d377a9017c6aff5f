"""Pooling layers. Strides default to the window, and `ceil_mode` keeps a last partial window."""

from typing import Any, ClassVar

from gluonjax.gluon.block import HybridBlock
from gluonjax.gluon.nn._convolution import Size, checked_layout, per_axis


class _Pooling(HybridBlock):
    _rank: ClassVar[int]
    _type: ClassVar[str]
    _global = False

    def __init__(
        self,
        pool_size: Size = 2,
        strides: Size | None = None,
        padding: Size = 0,
        layout: str | None = None,
        ceil_mode: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._kwargs: dict[str, Any] = {
            "kernel": per_axis(pool_size, self._rank, "pool_size"),
            "stride": per_axis(pool_size if strides is None else strides, self._rank, "strides"),
            "pad": per_axis(padding, self._rank, "padding"),
            "global_pool": self._global,
            "pool_type": self._type,
            "layout": checked_layout(layout, self._rank),
            "pooling_convention": "full" if ceil_mode else "valid",
        }

    def _alias(self) -> str:
        return "pool"

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.Pooling(x, name="fwd", **self._kwargs)

    def __repr__(self) -> str:
        attrs = self._kwargs
        parts = [
            f"size={attrs['kernel']}, stride={attrs['stride']}, padding={attrs['pad']}",
            f"ceil_mode={attrs['pooling_convention'] == 'full'}",
            *(f"{key}={attrs[key]}" for key in ("global_pool", "pool_type", "layout")),
        ]
        return f"{type(self).__name__}({', '.join(parts)})"


class _AveragePooling(_Pooling):
    _type = "avg"

    def __init__(
        self,
        pool_size: Size = 2,
        strides: Size | None = None,
        padding: Size = 0,
        layout: str | None = None,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(pool_size, strides, padding, layout, ceil_mode, **kwargs)
        self._kwargs["count_include_pad"] = count_include_pad


class _AveragePoolingCeilFirst(_AveragePooling):
    """In two and three dimensions, MXNet takes `ceil_mode` before `layout`."""

    def __init__(
        self,
        pool_size: Size = 2,
        strides: Size | None = None,
        padding: Size = 0,
        ceil_mode: bool = False,
        layout: str | None = None,
        count_include_pad: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(pool_size, strides, padding, layout, ceil_mode, count_include_pad, **kwargs)


class _GlobalPooling(_Pooling):
    _global = True

    def __init__(self, layout: str | None = None, **kwargs: Any) -> None:
        super().__init__(1, None, 0, layout, True, **kwargs)


class MaxPool1D(_Pooling):
    """The maximum of each window along the width."""

    _rank, _type = 1, "max"


class MaxPool2D(_Pooling):
    """The maximum of each window over height and width."""

    _rank, _type = 2, "max"


class MaxPool3D(_Pooling):
    """The maximum of each window over depth, height and width."""

    _rank, _type = 3, "max"

    def __init__(
        self,
        pool_size: Size = 2,
        strides: Size | None = None,
        padding: Size = 0,
        ceil_mode: bool = False,
        layout: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(pool_size, strides, padding, layout, ceil_mode, **kwargs)


class AvgPool1D(_AveragePooling):
    """The mean of each window along the width."""

    _rank = 1


class AvgPool2D(_AveragePoolingCeilFirst):
    """The mean of each window over height and width."""

    _rank = 2


class AvgPool3D(_AveragePoolingCeilFirst):
    """The mean of each window over depth, height and width."""

    _rank = 3


class GlobalMaxPool1D(_GlobalPooling):
    """The maximum of each channel over the width."""

    _rank, _type = 1, "max"


class GlobalMaxPool2D(_GlobalPooling):
    """The maximum of each channel over height and width."""

    _rank, _type = 2, "max"


class GlobalMaxPool3D(_GlobalPooling):
    """The maximum of each channel over depth, height and width."""

    _rank, _type = 3, "max"


class GlobalAvgPool1D(_GlobalPooling):
    """The mean of each channel over the width."""

    _rank, _type = 1, "avg"


class GlobalAvgPool2D(_GlobalPooling):
    """The mean of each channel over height and width."""

    _rank, _type = 2, "avg"


class GlobalAvgPool3D(_GlobalPooling):
    """The mean of each channel over depth, height and width."""

    _rank, _type = 3, "avg"
