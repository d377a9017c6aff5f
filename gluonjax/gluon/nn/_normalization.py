"""Normalization layers. With `scale=False` gamma is not trained, and with `center=False` beta."""

from typing import Any

from gluonjax._core.dtypes import as_dtype
from gluonjax._core.modes import modes
from gluonjax._core.settings import Release
from gluonjax.gluon.block import HybridBlock
from gluonjax.gluon.parameter import Parameter


class _Normalization(HybridBlock):
    _kwargs: dict[str, Any]

    def _vector(self, name: str, size: int, init: Any, trained: bool, **options: Any) -> Parameter:
        grad_req = "write" if trained else "null"
        return self.params.get(
            name, grad_req=grad_req, shape=(size,), init=init, allow_deferred_init=True, **options
        )

    def _describe(self, **more: Any) -> str:
        settings = ", ".join(f"{key}={value!r}" for key, value in (self._kwargs | more).items())
        return f"{type(self).__name__}({settings})"


class _BatchNorm(_Normalization):
    def __init__(
        self,
        axis: int = 1,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        center: bool = True,
        scale: bool = True,
        use_global_stats: bool = False,
        beta_initializer: Any = "zeros",
        gamma_initializer: Any = "ones",
        running_mean_initializer: Any = "zeros",
        running_variance_initializer: Any = "ones",
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._kwargs = {
            "axis": axis,
            "eps": epsilon,
            "momentum": momentum,
            "fix_gamma": not scale,
            "use_global_stats": use_global_stats,
        }
        if in_channels:
            self.in_channels = in_channels
        for name, init, trained in [
            ("gamma", gamma_initializer, scale),
            ("beta", beta_initializer, center),
            ("running_mean", running_mean_initializer, False),
            ("running_var", running_variance_initializer, False),
        ]:
            setattr(self, name, self._vector(name, in_channels, init, trained, differentiable=trained))

    def cast(self, dtype: Any) -> None:
        """Convert the parameters to `dtype`, but keep them float32 if that has 16 bits."""
        super().cast("float32" if as_dtype(dtype).itemsize == 2 else dtype)

    def _operator(self, F: Any) -> Any:
        return F.BatchNorm

    def hybrid_forward(
        self, F: Any, x: Any, gamma: Any, beta: Any, running_mean: Any, running_var: Any
    ) -> Any:
        return self._operator(F)(x, gamma, beta, running_mean, running_var, name="fwd", **self._kwargs)

    def __repr__(self) -> str:
        return self._describe(in_channels=self._reg_params["gamma"].shape[0] or None)


class BatchNorm(_BatchNorm):
    """Normalizes each channel: `(x - mean) / sqrt(var + epsilon) * gamma + beta`, in the shape of x.

    In training, mean and var are the batch's, over all axes but `axis`. Otherwise they are their moving
    averages, which each forward pass in training moves:
    `running = momentum * running + (1 - momentum) * batch`.

    Args:
        axis: the axis of the channels: 1 after a layer with layout "NCHW", and -1 after "NHWC".
        momentum: the share of a moving average that is kept at each step.
        epsilon: keeps the root away from zero.
        center: whether beta is trained. If not, it keeps its first value.
        scale: whether gamma is trained. If not, it counts as 1.
        use_global_stats: if true, the moving averages are used in training too, and stay as they are.
        beta_initializer, gamma_initializer, running_mean_initializer, running_variance_initializer: for the
            four parameters, which each have one value per channel.
        in_channels: the number of channels. If it is 0, the first input settles it.
        **kwargs: `prefix` and `params`, as for Block.

    >>> from gluonjax import autograd, gluon, nd
    >>> layer = gluon.nn.BatchNorm()
    >>> layer.initialize()
    >>> with autograd.record():
    ...     print(layer(nd.array([[10], [30]])).asnumpy().round(3).tolist())
    [[-1.0], [1.0]]
    """


class BatchNormReLU(_BatchNorm):
    """BatchNorm, then ReLU. Code that looks for BatchNorm layers to fold must not find this one.

    Args:
        axis, momentum, epsilon, center, scale, use_global_stats, in_channels: as for BatchNorm.
        beta_initializer, gamma_initializer, running_mean_initializer, running_variance_initializer: as for
            BatchNorm.
        **kwargs: `prefix` and `params`, as for Block.
    """

    def _operator(self, F: Any) -> Any:
        return F.contrib.BatchNormWithReLU


class _AlongAxis(_Normalization):
    def __init__(
        self,
        axis: int,
        epsilon: float,
        center: bool,
        scale: bool,
        beta_initializer: Any,
        gamma_initializer: Any,
        in_channels: int,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._kwargs = {"eps": epsilon, "axis": axis, "center": center, "scale": scale}
        self._axis, self._epsilon = axis, epsilon
        self.gamma = self._vector("gamma", in_channels, gamma_initializer, scale)
        self.beta = self._vector("beta", in_channels, beta_initializer, center)

    def __repr__(self) -> str:
        return self._describe(in_channels=self.gamma.shape[0])


class InstanceNorm(_AlongAxis):
    """Normalizes each channel of each sample over its positions.

    The result is `(x - mean) / sqrt(var + epsilon) * gamma + beta`, in the shape of x, which is (batch,
    channels, ...). Training and prediction compute the same.

    Args:
        axis: the axis of the channels. gamma and beta have one value for each.
        epsilon: keeps the root away from zero.
        center, scale: whether beta and gamma are trained. One that is not keeps its first value.
        beta_initializer, gamma_initializer: Initializers, or their names, for the shift and the scale.
        in_channels: the number of channels. If it is 0, the first input settles it.
        **kwargs: `prefix` and `params`, as for Block.
    """

    def __init__(
        self,
        axis: int = 1,
        epsilon: float = 1e-5,
        center: bool = True,
        scale: bool = False,
        beta_initializer: Any = "zeros",
        gamma_initializer: Any = "ones",
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        initializers = beta_initializer, gamma_initializer
        super().__init__(axis, epsilon, center, scale, *initializers, in_channels, **kwargs)

    def hybrid_forward(self, F: Any, x: Any, gamma: Any, beta: Any) -> Any:
        if self._axis == 1:
            return F.InstanceNorm(x, gamma, beta, name="fwd", eps=self._epsilon)
        normal = F.InstanceNorm(x.swapaxes(1, self._axis), gamma, beta, name="fwd", eps=self._epsilon)
        return normal.swapaxes(1, self._axis)


class LayerNorm(_AlongAxis):
    """Normalizes along one axis: `(x - mean) / sqrt(var + epsilon) * gamma + beta`, in the shape of x.

    Args:
        axis: the axis over which mean and var are taken. gamma and beta have its size.
        epsilon: keeps the root away from zero.
        center, scale: whether beta and gamma are trained. One that is not keeps its first value.
        beta_initializer, gamma_initializer: Initializers, or their names, for the shift and the scale.
        in_channels: the size of that axis. If it is 0, the first input settles it.
        prefix, params: as for Block.

    >>> from gluonjax import gluon, nd
    >>> layer = gluon.nn.LayerNorm()
    >>> layer.initialize()
    >>> layer(nd.array([[10, 30]])).asnumpy().round(3).tolist()
    [[-1.0, 1.0]]
    """

    def __init__(
        self,
        axis: int = -1,
        epsilon: float = 1e-5,
        center: bool = True,
        scale: bool = True,
        beta_initializer: Any = "zeros",
        gamma_initializer: Any = "ones",
        in_channels: int = 0,
        prefix: str | None = None,
        params: Any = None,
    ) -> None:
        initializers = beta_initializer, gamma_initializer
        naming = {"prefix": prefix, "params": params}
        super().__init__(axis, epsilon, center, scale, *initializers, in_channels, **naming)

    def hybrid_forward(self, F: Any, data: Any, gamma: Any, beta: Any) -> Any:
        return F.LayerNorm(data, gamma, beta, axis=self._axis, eps=self._epsilon)


class RMSNorm(HybridBlock):
    """`x / sqrt(mean(x ** 2) + epsilon) * gamma`, along the last axis.

    Args:
        epsilon: keeps the root away from zero.
        gamma_initializer: for the scale, which has one value for each feature.
        in_channels: the size of the last axis. If it is 0, the first input settles it.
        **kwargs: `prefix` and `params`, as for Block.

    >>> from gluonjax import gluon, nd
    >>> layer = gluon.nn.RMSNorm(epsilon=0)
    >>> layer.initialize()
    >>> layer(nd.array([[2, -2]])).asnumpy().tolist()
    [[1.0, -1.0]]
    """

    def __init__(
        self, *, epsilon: float = 1e-6, gamma_initializer: Any = "ones", in_channels: int = 0, **kwargs: Any
    ) -> None:
        if not epsilon >= 0:
            raise ValueError(f"epsilon cannot be negative, but is {epsilon}.")
        super().__init__(**kwargs)
        self._epsilon = epsilon
        self.gamma = self.params.get(
            "gamma", shape=(in_channels,), init=gamma_initializer, allow_deferred_init=True
        )

    def hybrid_forward(self, F: Any, x: Any, gamma: Any) -> Any:
        return F._internal._rms_norm(x, gamma, eps=self._epsilon)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(eps={self._epsilon}, in_channels={self.gamma.shape[0] or None})"


class GroupNorm(_Normalization):
    """Normalizes each group of channels of each sample. There is one gamma and beta per group.

    As in MXNet 2 there is one per channel if `in_channels` is given, or if a loaded file has that many.

    The result is `(x - mean) / sqrt(var + epsilon) * gamma + beta`, in the shape of x, which is (batch,
    channels, ...).

    Args:
        num_groups: how many groups of neighbouring channels there are. It must divide the channels.
        epsilon: keeps the root away from zero.
        center, scale: whether beta and gamma are trained. One that is not keeps its first value.
        beta_initializer, gamma_initializer: Initializers, or their names, for the shift and the scale.
        prefix, params: as for Block.
        in_channels: the number of channels, for a gamma and a beta per channel.
    """

    def __init__(
        self,
        num_groups: int = 1,
        epsilon: float = 1e-5,
        center: bool = True,
        scale: bool = True,
        beta_initializer: Any = "zeros",
        gamma_initializer: Any = "ones",
        prefix: str | None = None,
        params: Any = None,
        *,
        in_channels: int = 0,
    ) -> None:
        super().__init__(prefix=prefix, params=params)
        self._kwargs = {"eps": epsilon, "num_groups": num_groups, "center": center, "scale": scale}
        self._num_groups, self._epsilon = num_groups, epsilon
        by_group = not in_channels and Release.major == 1
        self.gamma = self._vector("gamma", num_groups if by_group else in_channels, gamma_initializer, scale)
        self.beta = self._vector("beta", num_groups if by_group else in_channels, beta_initializer, center)
        self.gamma._loads_multiples = self.beta._loads_multiples = by_group

    def hybrid_forward(self, F: Any, data: Any, gamma: Any, beta: Any) -> Any:
        return F.GroupNorm(data, gamma, beta, num_groups=self._num_groups, eps=self._epsilon)

    def __repr__(self) -> str:
        return self._describe()


class SyncBatchNorm(BatchNorm):
    """BatchNorm over a batch that is spread over devices.

    Under `trainer.compile(mesh=...)` every BatchNorm sees the whole batch. Contexts that are called in
    turn cannot wait for each other, so training it on several is an error. On one context it is
    BatchNorm. `num_devices` is a hint, and changes nothing.

    Args:
        in_channels, momentum, epsilon, center, scale, use_global_stats: as for BatchNorm. The channels are on
            axis 1.
        beta_initializer, gamma_initializer, running_mean_initializer, running_variance_initializer: as for
            BatchNorm.
        **kwargs: `prefix` and `params`, as for Block.
    """

    def __init__(
        self,
        in_channels: int = 0,
        num_devices: int | None = None,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        center: bool = True,
        scale: bool = True,
        use_global_stats: bool = False,
        beta_initializer: Any = "zeros",
        gamma_initializer: Any = "ones",
        running_mean_initializer: Any = "zeros",
        running_variance_initializer: Any = "ones",
        **kwargs: Any,
    ) -> None:
        initializers = (
            beta_initializer,
            gamma_initializer,
            running_mean_initializer,
            running_variance_initializer,
        )
        super().__init__(
            1, momentum, epsilon, center, scale, use_global_stats, *initializers, in_channels, **kwargs
        )
        del self._kwargs["axis"]
        self._kwargs.update(ndev=num_devices or 1, key=self.prefix)

    def _operator(self, F: Any) -> Any:
        return F.contrib.SyncBatchNorm

    def hybrid_forward(
        self, F: Any, x: Any, gamma: Any, beta: Any, running_mean: Any, running_var: Any
    ) -> Any:
        param = self._reg_params["gamma"]
        contexts = param._deferred_init.contexts if param._deferred_init else param._ctx_list
        if modes.trace is not None:
            modes.trace.guards.add("context")  # `reset_ctx` may add contexts after this trace
        settings = self._kwargs | {"ndev": max(len(contexts), 1)}
        return self._operator(F)(x, gamma, beta, running_mean, running_var, name="fwd", **settings)
