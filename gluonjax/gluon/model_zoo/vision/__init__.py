"""Image classifiers, such as `resnet18_v1()` and `mobilenet_v2_1_0()`, with MXNet's parameter names."""

from typing import Any

from gluonjax.gluon.model_zoo.vision import mobilenet, resnet
from gluonjax.gluon.model_zoo.vision.mobilenet import (  # noqa: F401
    MobileNet,
    MobileNetV2,
    get_mobilenet,
    get_mobilenet_v2,
)
from gluonjax.gluon.model_zoo.vision.resnet import (  # noqa: F401
    BasicBlockV1,
    BasicBlockV2,
    BottleneckV1,
    BottleneckV2,
    ResNetV1,
    ResNetV2,
    get_resnet,
)

_MODELS = resnet._MODELS | mobilenet._MODELS
globals().update({model.__name__: model for model in _MODELS.values()})


def get_model(name: str, **kwargs: Any) -> Any:
    """An uninitialized model by name. `classes=` sets the number of outputs."""
    if name.lower() not in _MODELS:
        raise ValueError(f"Model {name} is not supported. Choose from: {', '.join(sorted(_MODELS))}.")
    return _MODELS[name.lower()](**kwargs)
