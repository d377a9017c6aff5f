"""All of Gluon on arrays of `mx.np`. The answers are those of the same blocks on arrays of `nd`."""

import copy

import numpy
import pytest

import gluonjax as mx
from gluonjax import autograd, gluon, nd, np, npx
from gluonjax._tracing.arguments import flatten
from gluonjax.gluon import loss, nn, rnn
from gluonjax.gluon.data.vision import transforms
from tests.support import assert_close, stack, train_step, weights


def all_numpy(result):
    arrays = []
    flatten(result, arrays)
    return arrays and all(type(each) is np.ndarray for each in arrays)


class Everything(gluon.HybridBlock):
    """Layers, cells and losses side by side, so that they compile as one program."""

    def __init__(self):
        super().__init__()
        branches = nn.HybridConcatenate(1)
        branches.add(nn.Identity(), nn.Conv1DTranspose(2, 1))
        self.layers = stack(branches, nn.BatchNorm(), nn.InstanceNorm(axis=2), nn.GroupNorm(), nn.PReLU())
        self.layers.add(nn.Swish(), nn.PixelShuffle1D(2), nn.HybridLambda("relu"), nn.GlobalAvgPool1D())
        self.lstm = rnn.LSTM(1, layout="NTC")
        self.cell = rnn.BidirectionalCell(rnn.ResidualCell(rnn.GRUCell(3)), rnn.LSTMCell(1))
        self.losses = stack(loss.L1Loss(), loss.L2Loss(), loss.HuberLoss(), loss.SquaredHingeLoss())
        self.losses.add(loss.LogisticLoss(), loss.SigmoidBCELoss(), loss.KLDivLoss())
        self.losses.add(loss.SoftmaxCELoss(sparse_label=False))
        self.cosine = loss.CosineEmbeddingLoss()

    def forward(self, x, labels):
        losses = [each(x, labels, labels[:, :1, :1]) for each in self.losses]
        losses.append(self.cosine(x[:, 0], x[:, 1], labels[:, 0, 0]))
        return self.layers(x), self.lstm(x), self.cell.unroll(2, x, merge_outputs=True), losses


def test_layers_cells_and_losses_keep_their_values_and_take_integer_labels(rng):
    net, x, labels = Everything(), rng.normal(size=(2, 2, 3)), rng.randint(1, 3, (2, 2, 3))
    net.initialize(mx.init.Normal(1))
    net.hybridize()
    expected = net(nd.array(x), nd.array(labels))
    result = net(np.array(x, "float32"), np.array(labels, "int32"))
    assert all_numpy(result) and not all_numpy(expected)
    assert_close(result, expected)


def test_parameters_states_and_initializers(numpy_mode):
    class Signs(mx.init.Initializer):
        def _init_weight(self, name, array):
            array[:] = np.array([[-1, 1]])
            array[array < 0] = 0

    net = nn.Dense(1)
    net.initialize(Signs())
    assert net.weight.shape == (1, -1)
    assert net(np.ones((1, 2))).tolist() == [[1]]
    net.cast("float64")
    twin = copy.deepcopy(net)
    assert all_numpy([net.weight.data(), net.bias.grad(), net.bias.list_grad(), twin.weight.list_data()])
    assert all_numpy([rnn.GRU(1).begin_state(1), rnn.LSTMCell(1).begin_state(1, np.zeros, device=mx.cpu())])
    assert all_numpy(gluon.Constant([1]).value)


def test_a_decorated_class_keeps_numpy_arrays_outside_its_methods():
    @npx.use_np
    class Net(gluon.Block):
        def __init__(self):
            super().__init__()
            self.dense = nn.Dense(1, in_units=1)

    net, plain = Net(), nn.Dense(1, in_units=1)
    for each in (net, plain):
        each.initialize()
    assert all_numpy(net.dense.weight.data()) and not all_numpy(plain.weight.data())


class Temperature(gluon.HybridBlock):
    def __init__(self):
        super().__init__()
        self.scale, self.shift = gluon.Parameter("scale", shape=(), init="ones"), gluon.Constant(2.0)

    def forward(self, x):
        return (x * self.scale.data() + self.shift.data()).sum(axis=1)


def test_a_parameter_without_axes_is_trained_saved_and_exported(numpy_mode, tmp_path):
    net, x = Temperature(), np.ones((1, 2))
    net.initialize()
    net.hybridize()
    trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.25, "momentum": 0.5})
    train_step(trainer, net, x)
    assert repr(net.scale.data()) == "array(0.5)"
    trainer.compile(net)(x)
    assert repr(net.scale.data()) == "array(-0.25)"
    net.zero_grad()
    net.save_parameters(tmp_path / "net.params")
    net.scale.set_data(7)
    net.load_parameters(tmp_path / "net.params")
    graph, params = net.export(tmp_path / "net")
    result = gluon.SymbolBlock.imports(graph, "data", params, device=mx.cpu())(x)
    assert repr(result) == "array([3.5])"


def test_compiled_steps_and_pure_functions_see_numpy_arrays(numpy_mode, compilations):
    class Net(gluon.Block):
        def __init__(self):
            super().__init__()
            self.table = nn.Embedding(4, 1, sparse_grad=True)

        def forward(self, ids):
            return (self.table(ids) * (ids > 0)[:, None]).sum()

    net, ids = Net(), np.array([3, 0, 3])
    net.initialize("ones")
    step = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.75}).compile(net)
    assert repr(step(ids, batch_size=3)) == "array(2.)"
    compilations.take()
    assert repr(step(ids, batch_size=3)) == "array(1.)" and compilations.take() == 0
    assert_close(weights(net), [[[1], [1], [1], [0]]])
    apply, params, state = mx.functional(net)
    assert apply(params, state, numpy.array([1, 2, 0], "float32"))[0].tolist() == 2


def test_a_subclass_of_a_layer_is_traced_through_its_forward(numpy_mode):
    class Doubled(nn.Dense):
        def forward(self, x):
            return super().forward(np.tile(x, 2)) * 2

    class Summed(nn.Dense):
        def forward(self, x):
            return x.sum() + self.weight.data().sum()

    for net, expected in ((Doubled(1), [[8]]), (Summed(1, use_bias=False), 4)):
        net.initialize("ones")
        net.hybridize()
        assert net(np.ones((1, 2))).tolist() == expected
        graph, params = net.export(None)
        again = gluon.SymbolBlock(graph, mx.sym.var("data").as_np_ndarray())
        again.load_dict(params)
        assert all_numpy(params) and again(np.ones((1, 2))).tolist() == expected


@pytest.mark.parametrize("workers", [0, 1])
def test_batches_of_every_kind_of_sample(workers):
    images, data = numpy.full((2, 2, 2, 3), 51, "uint8"), gluon.data
    resized = transforms.Compose([transforms.CenterCrop(1), transforms.Resize(3), transforms.ToTensor()])
    with npx.np_shape(), npx.np_array():
        pairs = data.ArrayDataset(np.array(images), np.array([4, 5]))
        mixed = data.SimpleDataset([(np.array(1), 2, images[0], nd.ones(1))] * 2)
        sources = pairs, pairs.transform_first(resized), mixed
        batches = [next(iter(data.DataLoader(each, 2, num_workers=workers))) for each in sources]
        assert all_numpy([batches, pairs[0][0], data.batchify.Pad()([[1], [1, 2]])])
    assert_close(batches[1], [numpy.full((2, 3, 3, 3), 0.2), [4, 5]])
    assert [each.shape for each in batches[2]] == [(2,), (2,), (2, 2, 2, 3), (2, 1)]


def test_splitting_clipping_and_metrics(numpy_mode):
    parts = gluon.utils.split_and_load(numpy.array([3, 4], "int32"), [mx.cpu(0), mx.cpu(1)])
    assert repr(parts) == "[array([3], dtype=int32), array([4], dtype=int32)]"
    arrays = [np.array(3), np.array([4])]
    assert all_numpy(gluon.utils.clip_global_norm(arrays, 1, check_isfinite=False))
    assert_close(arrays, [0.6, [0.8]])
    accuracy, mean = gluon.metric.Accuracy(), gluon.metric.Loss()
    accuracy.update(np.array([1, 1]), np.eye(2))
    mean.update(None, np.array(3))
    assert (accuracy.get()[1], mean.get()[1]) == (0.5, 3)


def test_an_optimizer_written_with_np(numpy_mode):
    class Signs(mx.optimizer.Optimizer):
        def step(self, indices, weights, grads, states):
            weights[0][grads[0] > 0] = 9

    net = nn.Dense(1, use_bias=False)
    net.initialize("zeros")
    with autograd.record():
        out = net(np.array([[1, -1]]))
    out.backward()
    gluon.Trainer(net.collect_params(), Signs()).step(1)
    assert net.weight.data().tolist() == [[9, 0]]


def test_images_and_the_transforms_of_release_2(numpy_mode):
    pixels = numpy.arange(12, dtype="uint8").reshape(2, 2, 3)
    encoded = mx.recordio.unpack(mx.recordio.pack_img((0, 0, 0, 0), pixels, img_fmt=".png"))[1]
    picture = mx.image.imdecode(encoded, to_rgb=False)
    framed = transforms.RandomCrop((5, 3), (1, 0, 2, 1), 99)(picture)
    assert framed[:, :, 0].tolist() == [[99] * 5, [99, 99, 0, 3, 99], [99, 99, 6, 9, 99]]
    flipped = [transforms.RandomFlipLeftRight(p)(picture) for p in (0, 1) * 4]
    assert_close(flipped, [pixels, pixels[:, ::-1]] * 4)
    gray = [transforms.RandomGray(p)(picture) for p in (0, 1)]
    assert_close([gray[0][0, 0], gray[1][0, 0]], [[0, 1, 2], [0.815] * 3])
    assert all_numpy([picture, framed, flipped, gray, next(mx.io.NDArrayIter(pixels)).data])
