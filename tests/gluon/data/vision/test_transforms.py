import copy
import pickle

import numpy as np
import pytest

import gluonjax as mx
from gluonjax import autograd, gluon, nd
from gluonjax.gluon.data import ArrayDataset, DataLoader
from gluonjax.gluon.data.vision import transforms
from tests.images import pixels
from tests.support import assert_close, stack

IMAGES = np.array([pixels(key) for key in range(5)])


def dataset():
    return ArrayDataset(nd.array(IMAGES, dtype="uint8"), np.arange(5))


def everything():
    blocks = [
        transforms.CropResize(1, 0, 6, 6, 5),
        transforms.RandomFlipLeftRight(),
        transforms.RandomFlipTopBottom(),
    ]
    blocks += [
        kind(0.4) for kind in (transforms.RandomBrightness, transforms.RandomContrast, transforms.RandomHue)
    ]
    blocks += [
        transforms.RandomSaturation(0.4),
        transforms.RandomColorJitter(0.2, 0.2),
        transforms.RandomLighting(0.1),
    ]
    return [*blocks, transforms.Resize(4), transforms.ToTensor(), transforms.Normalize([1, 2, 3], 2)]


def test_a_loaders_batch_is_what_the_operators_give_one_by_one(compilations):
    blocks = everything()
    mx.random.seed(1)
    expected = []
    for image, _ in dataset():
        image = nd.array(image.asnumpy(), dtype="uint8")
        for block in blocks:
            image = block.hybrid_forward(nd, image)
        expected.append(image.asnumpy())
    chain = pickle.loads(pickle.dumps(copy.deepcopy(transforms.Compose(blocks))))
    chain.hybridize()
    for batchify_fn in (None, gluon.data.batchify.Stack()):
        mx.random.seed(1)
        ((images, labels),) = DataLoader(dataset().transform_first(chain), 5, batchify_fn=batchify_fn)
        assert (images.asnumpy() == expected).all()
        assert labels.asnumpy().tolist() == list(range(5))
    assert compilations.take() == 0


def test_a_plain_pipeline_reads_no_single_sample(monkeypatch):
    monkeypatch.setattr(gluon.data.dataset, "row_of", None)
    chain = transforms.Compose([transforms.ToTensor(), transforms.Normalize(0.5, 0.25)])
    ((images, labels),) = DataLoader(dataset().shard(2, 1).transform_first(chain), 2)
    assert_close(images, (IMAGES[3:].transpose(0, 3, 1, 2) / 255 - 0.5) / 0.25)
    assert labels.asnumpy().tolist() == [3, 4]


def test_hooks_and_subclasses_still_see_each_sample():
    seen = []

    class Watched(transforms.ToTensor):
        def hybrid_forward(self, F, x):
            seen.append(x.shape)
            return super().hybrid_forward(F, x)

    class Reversed(ArrayDataset):
        def __getitem__(self, idx):
            return super().__getitem__(-1 - idx)

    hooked = transforms.ToTensor()
    hooked.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0].shape))
    for block in (hooked, Watched()):
        list(DataLoader(dataset().transform_first(transforms.Compose([block])), 5))
    assert seen == [(6, 8, 3)] * 10
    assert next(iter(DataLoader(Reversed(np.arange(3)), 3))).asnumpy().tolist() == [2, 1, 0]


def test_transforms_are_part_of_a_network_and_have_gradients():
    net = gluon.nn.HybridSequential()
    net.add(transforms.HybridCompose([transforms.ToTensor(), transforms.Normalize(0.5, 0.25)]))
    x = nd.array(IMAGES[:2])
    for hybrid in (False, True):
        net.hybridize(hybrid)
        x.attach_grad()
        with autograd.record():
            y = net(x)
        y.backward()
        assert_close(y, (IMAGES[:2].transpose(0, 3, 1, 2) / 255 - 0.5) / 0.25)
        assert_close(x.grad, np.full(x.shape, 4 / 255))


def test_mistakes_are_explained():
    with pytest.raises(mx.MXNetError, match="apply to_tensor before"):
        transforms.Normalize((1, 2, 3))(nd.array(IMAGES[0]))
    with pytest.raises(mx.MXNetError, match=r"(?s)shape \(6, 8\): data must be an image.*sample 0"):
        list(DataLoader(ArrayDataset(nd.array(IMAGES[..., 0])).transform(transforms.ToTensor()), 5))


@pytest.mark.parametrize("within_a_network", [False, True])
def test_a_hybrid_transform_is_applied_some_of_the_time(within_a_network):
    block = transforms.HybridRandomApply(transforms.Normalize(1), p=0.25)
    if within_a_network:
        block = stack(block)
        block.hybridize()
    results = [block(nd.ones((1, 1, 1))).asscalar() for _ in range(100)]
    assert 10 < results.count(0) == 100 - results.count(1) < 40
