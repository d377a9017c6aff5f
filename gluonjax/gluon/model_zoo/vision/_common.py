"""What the model families share."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from gluonjax._core.context import cpu
from gluonjax.gluon import nn
from gluonjax.gluon.block import HybridBlock
from gluonjax.gluon.contrib.nn import HybridConcurrent
from gluonjax.gluon.model_zoo import model_store

Net = TypeVar("Net", bound=HybridBlock)


class Classifier(HybridBlock):
    """`features`, and then `output`."""

    features: nn.HybridSequential
    output: Any

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return self.output(self.features(x))


def sequence(*layers: HybridBlock) -> nn.HybridSequential:
    chain = nn.HybridSequential(prefix="")
    chain.add(*layers)
    return chain


def branches(*layers: HybridBlock) -> HybridConcurrent:
    joined = HybridConcurrent(1, prefix="")
    joined.add(*layers)
    return joined


def with_weights(net: Net, name: str, pretrained: bool, ctx: Any, root: str | None) -> Net:
    if pretrained:
        net.load_parameters(model_store.get_model_file(name, root), cpu() if ctx is None else ctx)
    return net


def named_model(name: str, build: Callable[..., Any], *arguments: Any, **fixed: Any) -> Callable[..., Any]:
    """`build` with its first arguments, and some keywords, fixed."""

    def model(**kwargs: Any) -> Any:
        return build(*arguments, **kwargs | fixed)

    model.__module__ = build.__module__
    model.__name__ = model.__qualname__ = name.replace(".", "_")
    shown = [*map(repr, arguments), *(f"{key}={value}" for key, value in fixed.items())]
    model.__doc__ = (
        f"The model that `{build.__name__}({', '.join(shown)}, **kwargs)` gives.\n\n"
        "The keywords include `pretrained`, `ctx`, `root` and `classes`."
    )
    return model


def publish(models: Mapping[str, Callable[..., Any]], namespace: dict[str, Any]) -> None:
    """Make each model a public function of the module whose globals are `namespace`."""
    namespace.update({model.__name__: model for model in models.values()})
    namespace["__all__"] += [model.__name__ for model in models.values()]
