"""The `d2l` package of the book Dive into Deep Learning, unmodified, on data made here: `make d2l`."""

import math
import random
from pydoc_data.topics import topics

import matplotlib
import numpy
import pytest
from d2l import mxnet as d2l
from mxnet import autograd, gluon, init, np, npx
from mxnet.gluon import nn
from mxnet.gluon.data.vision import transforms

from tests.support import assert_close

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def as_in_the_book(monkeypatch):
    monkeypatch.setattr(d2l, "download", lambda *args: pytest.fail("nothing may be downloaded"))
    monkeypatch.setattr(d2l, "use_svg_display", lambda: None)
    monkeypatch.setattr(d2l.display, "display", lambda figure: None)
    random.seed(0)
    npx.set_np()
    yield
    npx.reset_np()
    d2l.plt.close("all")


@pytest.fixture
def fit(compilations):
    """Trains with the book's Trainer, and gives the last epoch's loss as a share of the first step's."""

    class Watched(d2l.Trainer):
        def clip_gradients(self, limit, model):
            # The first step is clipped for certain, so that no later one is the first to run that code.
            super().clip_gradients(limit if self.train_batch_idx else 1e-3, model)

        def fit_epoch(self):
            super().fit_epoch()
            self.compiled.append(compilations.take())

    def run(model, data, epochs, clip=0):
        losses, training_step = [], model.training_step
        model.training_step = lambda batch: losses.append(training_step(batch)) or losses[-1]
        trainer = Watched(epochs, gradient_clip_val=clip)
        trainer.compiled, model.board.display = [], epochs < 5  # drawing takes longer than training
        trainer.fit(model, data)
        assert trainer.compiled[0] > 0
        assert trainer.compiled[1:] == [0] * (epochs - 1)
        values = [loss.item() for loss in losses]
        return numpy.mean(values[-trainer.num_train_batches :]) / values[0]

    return run


@pytest.mark.parametrize("make", [d2l.LinearRegression, lambda lr: d2l.LinearRegressionScratch(2, lr)])
def test_linear_regression(make, fit):
    model = make(lr=0.1)
    assert fit(model, d2l.SyntheticRegressionData(np.array([2, -3.4]), 4.2, 0.01, 512, 64), 4) < 0.001
    weight = model.get_w_b()[0] if hasattr(model, "net") else model.w
    assert_close(weight.reshape(-1), [2, -3.4], atol=0.05)


class Bars(d2l.FashionMNIST):
    """Noisy images whose class is the height of a bright bar."""

    def __init__(self):
        self.batch_size, self.num_workers = 32, 2
        labels = numpy.random.randint(0, 10, 320).astype("int32")
        images = numpy.random.randint(0, 60, (320, 20, 20, 1)).astype("uint8")
        images[numpy.arange(320), 2 * labels] = 255
        pairs = gluon.data.ArrayDataset(np.array(images, dtype="uint8"), labels)
        transform = transforms.Compose([transforms.Resize((28, 28)), transforms.ToTensor()])
        self.train, self.val = pairs.transform_first(transform), pairs.take(64).transform_first(transform)


class LeNet(d2l.LeNet):
    def configure_optimizers(self):  # with SGD, its sigmoids need thousands of steps
        return gluon.Trainer(self.parameters(), "adam", {"learning_rate": 0.003})


class ResNet(d2l.Classifier):
    def __init__(self):
        super().__init__()
        self.lr, self.net = 0.05, nn.Sequential()
        self.net.add(d2l.Residual(4, True, 2), d2l.ResNeXtBlock(4, 2, 1, True, 2), nn.Dense(10))
        self.net.initialize(init.Xavier())


@pytest.mark.parametrize(
    ("make", "epochs"), [(LeNet, 25), (ResNet, 3), (lambda: d2l.SoftmaxRegression(10, 0.3), 3)]
)
def test_image_classifier(make, epochs, fit):
    assert fit(make(), Bars(), epochs) < 0.5


class Manual(d2l.TimeMachine):
    def _download(self):
        return topics["assignment"][:150] * 6


@pytest.mark.parametrize("scratch", [False, True])
def test_language_model(scratch, fit):
    data = Manual(batch_size=64, num_steps=8, num_train=512, num_val=64)
    size = len(data.vocab)
    if scratch:
        model = d2l.RNNLMScratch(d2l.RNNScratch(size, 32), size, lr=2)
    else:
        model = d2l.RNNLM(d2l.GRU(32, 2), size, lr=4)
    assert fit(model, data, 25, clip=1) < 0.7
    assert len(model.predict("name", 10, data.vocab, d2l.cpu())) == 14


class Numbers(d2l.MTFraEng):
    def _download(self):
        words = [("one", "un"), ("two", "deux"), ("three", "trois"), ("four", "quatre"), ("five", "cinq")]
        pairs = (zip(*random.choices(words, k=random.randint(1, 4)), strict=True) for _ in range(400))
        return "\n".join("\t".join(map(" ".join, pair)) for pair in pairs)


class TransformerDecoder(d2l.AttentionDecoder):
    """The package has the parts of a decoder, and leaves joining them to the reader."""

    def __init__(self, size, width):
        super().__init__()
        self.scale, self.embed = math.sqrt(width), nn.Embedding(size, width)
        self.positions, self.feed = d2l.PositionalEncoding(width, 0), d2l.PositionWiseFFN(2 * width, width)
        self.own, self.source = (d2l.MultiHeadAttention(width, 2, 0.05) for _ in range(2))
        self.first, self.second, self.third = (d2l.AddNorm(0.05) for _ in range(3))
        self.scores = nn.Dense(size, flatten=False)
        self.initialize(init.Xavier())

    def init_state(self, memory, lengths):
        return memory, lengths, None

    def forward(self, ids, state):
        memory, lengths, before = state
        so_far = ids if before is None else np.concatenate([before, ids.astype(before.dtype)], axis=1)
        x = self.positions(self.embed(so_far) * self.scale)
        visible = np.tile(np.arange(1, x.shape[1] + 1), (len(x), 1))
        x = self.first(x, self.own(x, x, x, visible))
        x = self.second(x, self.source(x, memory, memory, lengths))
        return self.scores(self.third(x, self.feed(x)))[:, -ids.shape[1] :], (memory, lengths, so_far)


class AttentiveDecoder(d2l.Decoder):
    def __init__(self, size, width):
        super().__init__()
        self.embed, self.gru = nn.Embedding(size, width), d2l.GRU(width, 1)
        self.attention, self.scores = d2l.AdditiveAttention(width, 0), nn.Dense(size, flatten=False)
        self.initialize(init.Xavier())

    def init_state(self, encoded, lengths):
        return encoded[0].swapaxes(0, 1), encoded[1], lengths

    def forward(self, ids, state):
        memory, hidden, lengths = state
        outputs, hidden = self.gru(self.embed(ids.T), hidden)
        outputs = outputs.swapaxes(0, 1)
        context = self.attention(outputs, memory, memory, lengths)
        return self.scores(np.concatenate([outputs, context], axis=-1)), (memory, hidden, lengths)


@pytest.mark.parametrize("transformer", [True, False])
def test_translation(transformer, fit):
    data = Numbers(batch_size=64, num_steps=5, num_train=320, num_val=64)
    sizes = len(data.src_vocab), len(data.tgt_vocab)
    if transformer:
        parts = d2l.TransformerEncoder(sizes[0], 32, 64, 2, 1, 0.05), TransformerDecoder(sizes[1], 32)
    else:
        parts = d2l.Seq2SeqEncoder(sizes[0], 32, 32, 1), AttentiveDecoder(sizes[1], 32)
    model = d2l.Seq2Seq(*parts, data.tgt_vocab["<pad>"], lr=0.01)
    assert fit(model, data, 30, clip=1) < 0.15
    predicted, _ = model.predict_step(data.build(["two five"], ["deux cinq"]), d2l.cpu(), 3)
    assert data.tgt_vocab.to_tokens(predicted[0]) == ["deux", "cinq", "<eos>"]


def test_bert_memorizes_a_batch():
    net, loss = d2l.BERTModel(12, 16, 32, 2, 1, 0, max_len=6), gluon.loss.SoftmaxCELoss()
    net.initialize(init.Xavier())
    trainer = gluon.Trainer(net.collect_params(), "adam", {"learning_rate": 0.02})
    tokens, positions = np.random.randint(0, 12, (4, 6)), np.array([[1, 3]] * 4, dtype="int32")
    batch = [tokens, np.zeros((4, 6)), np.full(4, 5), positions, np.ones((4, 2)), tokens[:, :2], np.ones(4)]
    losses = []
    for _ in range(20):
        with autograd.record():
            (total,) = d2l._get_batch_loss_bert(net, loss, 12, *([each] for each in batch))[2]
        total.backward()
        trainer.step(1)
        losses.append(float(total))
    assert losses[-1] < 0.3 * losses[0]


def test_training_on_two_devices(capsys):
    net, devices, data = nn.Dense(10), [npx.cpu(0), npx.cpu(1)], Bars()
    net.initialize(ctx=devices)
    trainer, loss = (
        gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.3}),
        gluon.loss.SoftmaxCELoss(),
    )
    d2l.train_ch13(net, data.train_dataloader(), data.val_dataloader(), loss, trainer, 3, devices)
    assert "test acc 1.000" in capsys.readouterr().out


def test_the_optimization_chapter():
    features, labels = d2l.synthetic_data(np.array([1, -2]), 0.5, 200)
    batches = d2l.load_array((features, labels), 20)
    _, losses = d2l.train_ch11(lambda params, _, lr: d2l.sgd(params, lr, 1), None, 0.2, batches, 2, 3)
    assert losses[-1] < 0.001


def test_anchors_are_labelled_and_suppressed():
    truth = np.array([[[0, 0, 0, 0.5, 0.5], [1, 0.5, 0.5, 1, 1]]])
    anchors = d2l.multibox_prior(np.zeros((1, 3, 2, 2)), sizes=[0.5], ratios=[1, 1.21])
    assert_close(anchors[0, 0], [0, 0, 0.5, 0.5])
    offsets, _, classes = d2l.multibox_target(anchors, truth)
    assert classes.tolist() == [[1, 1, 0, 0, 0, 0, 2, 2]]
    chances = npx.one_hot(classes, 3).transpose(0, 2, 1) * np.linspace(0.9, 0.2, 8)
    found = d2l.multibox_detection(chances, offsets, anchors)[0]
    assert_close(found[found[:, 0] >= 0][:, [0, 2, 3, 4, 5]], truth[0], atol=1e-4)


def test_small_functions():
    assert d2l.corr2d(np.arange(9).reshape(3, 3), np.eye(2)).tolist() == [[4, 6], [10, 12]]
    weights = d2l.masked_softmax(np.zeros((2, 1, 4)), np.array([1, 2]))
    assert weights.tolist() == [[[1, 0, 0, 0]], [[0.5, 0.5, 0, 0]]]
    assert_close(d2l.BPRLoss()(np.ones(2), np.ones(2)), [2 * math.log(2)])
    assert d2l.HingeLossbRec()(np.ones(2), np.ones(2), 3).item() == 6
    colours = np.array([[[128, 0, 0], [0, 64, 128]]], dtype="uint8")
    assert d2l.voc_label_indices(colours, d2l.voc_colormap2label()).tolist() == [[1, 20]]
    d2l.plot(np.arange(3), [np.ones(3)])
    assert d2l.plt.gca().lines[0].get_xydata().tolist() == [[0, 1], [1, 1], [2, 1]]
