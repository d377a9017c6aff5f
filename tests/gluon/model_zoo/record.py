"""What identifies a model, and a script that records it from MXNet 1.9.1. In the project's root:

python -m tests.gluon.model_zoo.record
"""

import hashlib
import json
import zlib
from pathlib import Path

import numpy as np

RECORDING = Path(__file__).with_name("recorded.json")
MODELS = [f"resnet{depth}_v{version}" for version in (1, 2) for depth in (18, 34, 50, 101, 152)]
MODELS += [f"mobilenet{v}{width}" for v in ("", "v2_") for width in (1.0, 0.75, 0.5, 0.25)]
MODELS += [f"vgg{depth}{norm}" for depth in (11, 13, 16, 19) for norm in ("", "_bn")]
MODELS += [f"densenet{depth}" for depth in (121, 161, 169, 201)]
MODELS += ["alexnet", "inceptionv3", "squeezenet1.0", "squeezenet1.1"]


def _small_resnet(vision, version, unit, **options):
    net = getattr(vision, f"ResNetV{version}")
    return net(getattr(vision, f"{unit}V{version}"), [1, 2], [8, 8, 16], classes=4, **options)


SMALL = {
    "basic_v1": lambda vision: _small_resnet(vision, 1, "BasicBlock"),
    "bottleneck_v1": lambda vision: _small_resnet(vision, 1, "Bottleneck", thumbnail=True),
    "basic_v2": lambda vision: _small_resnet(vision, 2, "BasicBlock", thumbnail=True),
    "bottleneck_v2": lambda vision: _small_resnet(vision, 2, "Bottleneck"),
    "mobilenet": lambda vision: vision.mobilenet0_25(classes=4),
    "mobilenet_v2": lambda vision: vision.mobilenet_v2_0_25(classes=4),
}


def digests(mx, name):
    """Short hashes of a model's parameters and graph. Nothing is run."""
    with mx.name.NameManager():
        net = mx.gluon.model_zoo.vision.get_model(name)
        graph = net(mx.sym.var("data"))
    size = 299 if name == "inceptionv3" else 224
    internals = graph.get_internals()
    parts = {
        "parameters": [(key, each.shape, each.grad_req) for key, each in net.collect_params().items()],
        "paths": [(path, each.name) for path, each in net._collect_params_with_prefix().items()],
        "nodes": internals.list_outputs(),
        "shapes": internals.infer_shape(data=(1, 3, size, size))[1],
    }
    return {key: hashlib.sha256(json.dumps(part).encode()).hexdigest()[:12] for key, part in parts.items()}


def outputs(mx, name):
    """A small model's scores for two images, with weights that depend only on their paths."""
    net = SMALL[name](mx.gluon.model_zoo.vision)
    images = mx.nd.array(np.random.RandomState(0).uniform(-1, 1, (2, 3, 32, 32)))
    net.infer_shape(images)
    net.initialize()
    for path, param in net._collect_params_with_prefix().items():
        values = np.random.RandomState(zlib.crc32(path.encode())).uniform(-1, 1, param.shape)
        if values.ndim > 1:
            values *= np.sqrt(6 / values[0].size)
        else:
            values = values / 10 + path.endswith(("gamma", "running_var"))
        param.set_data(mx.nd.array(values))
    net.hybridize()
    return net(images).asnumpy()


if __name__ == "__main__":
    import mxnet

    if not hasattr(mxnet, "libinfo") or mxnet.__version__ != "1.9.1":
        raise SystemExit("This needs the real MXNet 1.9.1.")
    answers = {name: digests(mxnet, name) for name in MODELS}
    answers |= {name: outputs(mxnet, name).astype("float64").round(6).tolist() for name in SMALL}
    lines = (f"  {json.dumps(name)}: {json.dumps(answer)}" for name, answer in answers.items())
    RECORDING.write_text("{\n" + ",\n".join(lines) + "\n}\n")
