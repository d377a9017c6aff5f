"""Image classifiers, such as `resnet18_v1()` and `mobilenet_v2_1_0()`, with MXNet's parameter names."""

import sys
from typing import Any

from gluonjax.gluon.model_zoo.vision.alexnet import *  # noqa: F403
from gluonjax.gluon.model_zoo.vision.densenet import *  # noqa: F403
from gluonjax.gluon.model_zoo.vision.inception import *  # noqa: F403
from gluonjax.gluon.model_zoo.vision.mobilenet import *  # noqa: F403
from gluonjax.gluon.model_zoo.vision.resnet import *  # noqa: F403
from gluonjax.gluon.model_zoo.vision.squeezenet import *  # noqa: F403
from gluonjax.gluon.model_zoo.vision.vgg import *  # noqa: F403

# Through `sys.modules`, because the function `alexnet` hides its module.
_MODELS = {
    name: model
    for family in ("alexnet", "densenet", "inception", "mobilenet", "resnet", "squeezenet", "vgg")
    for name, model in sys.modules[f"{__name__}.{family}"]._MODELS.items()
}


def get_model(name: str, **kwargs: Any) -> Any:
    """An image classifier by name. It maps (batch, 3, height, width) to scores of (batch, classes).

    The published weights are ImageNet's. They are for RGB images of 224 by 224 (299 for Inception), scaled to
    [0, 1] and normalized with the mean (0.485, 0.456, 0.406) and the std (0.229, 0.224, 0.225).

    Args:
        name: such as "resnet18_v1", "vgg16_bn" or "mobilenetv2_1.0". An unknown one raises an error that
            lists them all.
        **kwargs: `pretrained`, `ctx` and `root`, as for `get_resnet`, and the arguments of the model's class,
            such as `classes`.

    >>> net = get_model("resnet18_v1", classes=10)
    >>> net.output.weight.shape
    (10, 512)
    """
    if name.lower() not in _MODELS:
        raise ValueError(f"Model {name} is not supported. Choose from: {', '.join(sorted(_MODELS))}.")
    return _MODELS[name.lower()](**kwargs)
