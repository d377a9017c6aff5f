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
    """The maximum of each window along the width of (batch, channels, width).

    Args:
        pool_size, strides, padding, ceil_mode: as for MaxPool2D, which also gives the size of the result.
        layout: "NCW", the default, or "NWC" for channels last.
        **kwargs: `prefix` and `params`, as for Block.
    """

    _rank, _type = 1, "max"


class MaxPool2D(_Pooling):
    """The maximum of each window over height and width.

    The input is (batch, channels, height, width). Along each spatial axis, a size n becomes
    `(n + 2 * padding - pool_size) // strides + 1`. A size may be one number for all spatial axes, or a tuple.

    Args:
        pool_size: the size of a window.
        strides: how far the window moves from one output to the next. By default it is `pool_size`.
        padding: how far the windows may reach beyond both sides of the input.
        layout: "NCHW", the default, or "NHWC" for channels last.
        ceil_mode: if true, the division above rounds up, which keeps a last partial window.
        **kwargs: `prefix` and `params`, as for Block.

    >>> from gluonjax import gluon, nd
    >>> gluon.nn.MaxPool2D(2)(nd.arange(8).reshape((1, 1, 2, 4))).asnumpy().tolist()
    [[[[5.0, 7.0]]]]
    """

    _rank, _type = 2, "max"


class MaxPool3D(_Pooling):
    """The maximum of each window over the last three axes of (batch, channels, depth, height, width).

    Args:
        pool_size, strides, padding, ceil_mode: as for MaxPool2D, which also gives the size of the result.
        layout: "NCDHW", the default, or "NDHWC" for channels last.
        **kwargs: `prefix` and `params`, as for Block.
    """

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
    """The mean of each window along the width of (batch, channels, width).

    Args:
        pool_size, strides, padding, ceil_mode: as for MaxPool2D, which also gives the size of the result.
        layout: "NCW", the default, or "NWC" for channels last.
        count_include_pad: whether the padding counts, as zeros, in a window's mean.
        **kwargs: `prefix` and `params`, as for Block.
    """

    _rank = 1


class AvgPool2D(_AveragePoolingCeilFirst):
    """The mean of each window over the last two axes of (batch, channels, height, width).

    Args:
        pool_size, strides, padding, ceil_mode: as for MaxPool2D, which also gives the size of the result.
        layout: "NCHW", the default, or "NHWC" for channels last.
        count_include_pad: whether the padding counts, as zeros, in a window's mean.
        **kwargs: `prefix` and `params`, as for Block.
    """

    _rank = 2


class AvgPool3D(_AveragePoolingCeilFirst):
    """The mean of each window over the last three axes of (batch, channels, depth, height, width).

    Args:
        pool_size, strides, padding, ceil_mode: as for MaxPool2D, which also gives the size of the result.
        layout: "NCDHW", the default, or "NDHWC" for channels last.
        count_include_pad: whether the padding counts, as zeros, in a window's mean.
        **kwargs: `prefix` and `params`, as for Block.
    """

    _rank = 3


class GlobalMaxPool1D(_GlobalPooling):
    """The maximum of each channel over the width.

    (batch, channels, width) becomes (batch, channels, 1).

    Args:
        layout: "NCW", the default, or "NWC" for channels last.
        **kwargs: `prefix` and `params`, as for Block.
    """

    _rank, _type = 1, "max"


class GlobalMaxPool2D(_GlobalPooling):
    """The maximum of each channel over height and width.

    (batch, channels, height, width) becomes (batch, channels, 1, 1).

    Args:
        layout: "NCHW", the default, or "NHWC" for channels last.
        **kwargs: `prefix` and `params`, as for Block.
    """

    _rank, _type = 2, "max"


class GlobalMaxPool3D(_GlobalPooling):
    """The maximum of each channel over depth, height and width.

    (batch, channels, depth, height, width) becomes (batch, channels, 1, 1, 1).

    Args:
        layout: "NCDHW", the default, or "NDHWC" for channels last.
        **kwargs: `prefix` and `params`, as for Block.
    """

    _rank, _type = 3, "max"


class GlobalAvgPool1D(_GlobalPooling):
    """The mean of each channel over the width.

    (batch, channels, width) becomes (batch, channels, 1).

    Args:
        layout: "NCW", the default, or "NWC" for channels last.
        **kwargs: `prefix` and `params`, as for Block.
    """

    _rank, _type = 1, "avg"


class GlobalAvgPool2D(_GlobalPooling):
    """The mean of each channel over height and width.

    (batch, channels, height, width) becomes (batch, channels, 1, 1).

    Args:
        layout: "NCHW", the default, or "NHWC" for channels last.
        **kwargs: `prefix` and `params`, as for Block.
    """

    _rank, _type = 2, "avg"


class GlobalAvgPool3D(_GlobalPooling):
    """The mean of each channel over depth, height and width.

    (batch, channels, depth, height, width) becomes (batch, channels, 1, 1, 1).

    Args:
        layout: "NCDHW", the default, or "NDHWC" for channels last.
        **kwargs: `prefix` and `params`, as for Block.
    """

    _rank, _type = 3, "avg"
