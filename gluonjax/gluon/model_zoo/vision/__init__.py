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
    """A model by name. `classes=` sets the number of outputs, and `pretrained=True` loads its weights."""
    if name.lower() not in _MODELS:
        raise ValueError(f"Model {name} is not supported. Choose from: {', '.join(sorted(_MODELS))}.")
    return _MODELS[name.lower()](**kwargs)
