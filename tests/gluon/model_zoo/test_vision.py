import json

import pytest

import gluonjax as mx
from gluonjax.gluon.model_zoo import vision
from tests.gluon.model_zoo.record import MODELS, RECORDING, SMALL, digests, outputs
from tests.support import assert_close

RECORDED = json.loads(RECORDING.read_text())


@pytest.mark.parametrize("name", MODELS)
def test_parameters_and_graph_are_mxnets(name, compilations):
    assert digests(mx, name) == RECORDED[name]
    assert compilations.take() == 0


@pytest.mark.parametrize("name", SMALL)
def test_outputs_are_mxnets_for_equal_weights(name):
    assert_close(outputs(mx, name), RECORDED[name], atol=1e-4)


def test_a_model_is_found_by_name_in_any_case():
    assert vision.get_model("ResNet18_v2", classes=7).output.weight.shape == (7, 512)


def test_what_is_missing_is_named():
    with pytest.raises(ValueError, match=r"lenet is not supported.*resnet18_v1"):
        vision.get_model("lenet")
    with pytest.raises(ValueError, match=r"mobilenet0\.3 is not available"):
        vision.get_mobilenet(0.3, pretrained=True)
    with pytest.raises(AssertionError, match="layers"):
        vision.get_resnet(1, 20)
