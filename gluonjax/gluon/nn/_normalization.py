"""Normalization layers. With `scale=False` gamma is not trained, and with `center=False` beta."""

from typing import Any

from gluonjax._core.dtypes import as_dtype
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
        """Beside 16-bit data, the parameters stay float32."""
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
    """Normalizes each channel: in training by the batch's statistics, else by their moving averages.

    The averages move in the forward pass: `running = momentum * running + (1 - momentum) * batch`.
    With `use_global_stats` they are used in training too, and stay as they are.
    """


class BatchNormReLU(_BatchNorm):
    """BatchNorm, then ReLU. Code that looks for BatchNorm layers to fold must not find this one."""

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
    """Normalizes each channel of each sample over its positions. `axis` holds the channels."""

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
    """Normalizes along one axis."""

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


class GroupNorm(_Normalization):
    """Normalizes each group of channels of each sample. There is one gamma and beta per group.

    As in MXNet 2 there is one per channel if `in_channels` is given, or if a loaded file has that many.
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
        self.gamma = self._vector("gamma", in_channels or num_groups, gamma_initializer, scale)
        self.beta = self._vector("beta", in_channels or num_groups, beta_initializer, center)
        self.gamma._loads_multiples = self.beta._loads_multiples = not in_channels

    def hybrid_forward(self, F: Any, data: Any, gamma: Any, beta: Any) -> Any:
        return F.GroupNorm(data, gamma, beta, num_groups=self._num_groups, eps=self._epsilon)

    def __repr__(self) -> str:
        return self._describe()
