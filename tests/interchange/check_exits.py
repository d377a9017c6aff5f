"""Real models agree in ONNX Runtime and as StableHLO, at sizes other than the traced one."""

import pytest

from gluonjax.gluon.model_zoo import vision
from tests.onnx import models
from tests.onnx.running import assert_exports_agree

FAMILIES = """
    alexnet densenet121 inceptionv3 mobilenet0.25 mobilenetv2_0.25 resnet18_v1 resnet18_v2 squeezenet1.1
    vgg11_bn
"""


@pytest.mark.parametrize("name", FAMILIES.split())
def test_the_model_zoo(name, tmp_path):
    size = 299 if name == "inceptionv3" else 224
    net = models.ready(vision.get_model(name, classes=10), models.floats(1, 3, size, size))
    assert_exports_agree(net, lambda b, t: [models.floats(b, 3, size, size)], ["b, ..."], tmp_path)


@pytest.mark.parametrize("build", models.SMALL)
def test_the_other_kinds_of_model(build, tmp_path):
    assert_exports_agree(*build(), tmp_path)


def test_the_published_gpt2_with_its_cache(tmp_path):
    assert_exports_agree(*models.gpt2(models.GPT2["load"]("distilbert/distilgpt2")[0]), tmp_path)
