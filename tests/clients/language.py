"""gluonnlp."""

import gluonnlp as nlp
import mxnet as mx
import numpy as np

from tests.clients.kit import Model, Program, as_arrays, numbered, randomize, seeded, uniform

WORDS, UNITS = 30, 16
LENGTHS = np.array([7, 4], "float32")
POSITIONS = np.array([[1, 5], [0, 2]], "float32")


def tokens(rng, *shape, below=WORDS):
    return rng.randint(0, below, shape).astype("float32")


def encoder():
    return nlp.model.BERTEncoder(num_layers=2, units=UNITS, hidden_size=32, max_length=10, num_heads=2)


def bert(**options):
    return nlp.model.BERTModel(encoder(), WORDS, 2, UNITS, UNITS, **options)


def bert_inputs(rng):
    return [tokens(rng, 2, 7), tokens(rng, 2, 7, below=2), LENGTHS, POSITIONS]


def translator():
    vocab = nlp.Vocab(nlp.data.count_tokens([f"w{n}" for n in range(WORDS - 4)]))
    parts = nlp.model.transformer.get_transformer_encoder_decoder(2, 2, units=UNITS, hidden_size=32)
    return nlp.model.translation.NMTModel(vocab, vocab, *parts, UNITS, share_embed=True, tie_weights=True)


def with_states(net, words):
    return net(words, net.begin_state(batch_size=2, func=mx.nd.zeros))


def sampled_softmax(net, words, labels):
    sampled = as_arrays(
        [np.arange(5, dtype="float32"), np.full(5, 0.2, "float32"), np.full((5, 2), 0.1, "float32")]
    )
    return net(words, labels, net.begin_state(batch_size=2, func=mx.nd.zeros), sampled)[:2]


def elmo():
    return nlp.model.ELMoBiLM("lstmpc", 8, [[1, 4], [2, 4]], 4, WORDS, 1, "relu", 6, 8, 12, 8, 2, 3, 3)


def attention():
    return nlp.model.MultiHeadAttentionCell(nlp.model.MLPAttentionCell(8, normalized=True), 8, 8, 8, 2)


def attention_inputs(rng):
    return [
        *uniform(2, 3, 6)(rng),
        *uniform(2, 5, 6)(rng),
        *uniform(2, 5, 6)(rng),
        np.tri(5, dtype="float32")[[[0, 2, 4]] * 2,],
    ]


def sequences(rng):
    return [tokens(rng, 5, 2)]


class Stepper(mx.gluon.HybridBlock):
    """A decoder of one step, as the samplers take it."""

    def __init__(self):
        super().__init__()
        self.embed = mx.gluon.nn.Embedding(WORDS, 8)
        self.cell = mx.gluon.rnn.GRUCell(8, input_size=8)
        self.scores = mx.gluon.nn.Dense(WORDS, in_units=8)

    def hybrid_forward(self, F, words, states):
        output, states = self.cell(self.embed(words) * 4, states)
        return F.log_softmax(self.scores(output) * 4), states


def beam_search(folder):
    decoder = Stepper()
    decoder.initialize()
    randomize(decoder)
    plain = nlp.model.BeamSearchSampler(3, decoder, eos_id=2, max_length=4)
    looped = nlp.model.HybridBeamSearchSampler(2, 3, decoder, eos_id=2, max_length=4, vocab_size=WORDS)
    starts = mx.nd.array([5, 9]), [mx.nd.zeros((2, 8))]
    return numbered("output", [plain(*starts), looped(*starts)])


def fine_tuning(folder):
    """Steps as gluonnlp's scripts take them, and then the model from its exported files."""
    net = nlp.model.BERTClassifier(bert(use_decoder=False, use_classifier=False), 3)
    inputs, labels = as_arrays(bert_inputs(seeded("bert"))[:3]), mx.nd.array([2, 0])
    net.initialize()
    net(*inputs)
    randomize(net)
    net.hybridize(static_alloc=True)
    trainer = mx.gluon.Trainer(net.collect_params(), "bertadam", {"learning_rate": 0.003, "wd": 0.01})
    losses = []
    for _ in range(4):
        with mx.autograd.record():
            losses.append(mx.gluon.loss.SoftmaxCELoss()(net(*inputs), labels).mean())
        losses[-1].backward()
        trainer.allreduce_grads()
        nlp.utils.clip_grad_global_norm(net.collect_params().values(), 1)
        trainer.update(1)
    net.export(str(folder / "bert"))
    names = ["data0", "data1", "data2"]
    again = mx.gluon.SymbolBlock.imports(
        str(folder / "bert-symbol.json"), names, str(folder / "bert-0000.params")
    )
    return numbered("output", [losses, again(*inputs)])


def bucketed_batches(folder):
    rng, pad = seeded("batches"), nlp.data.batchify.Pad(pad_val=0, ret_length=True)
    data = [(rng.randint(1, WORDS, rng.randint(2, 12)), at) for at in range(20)]
    sampler = nlp.data.FixedBucketSampler([len(words) for words, _ in data], 4, num_buckets=3, num_shards=2)
    batchify = nlp.data.batchify.Tuple(pad, nlp.data.batchify.Stack())
    loader = nlp.data.ShardedDataLoader(data, batch_sampler=sampler, batchify_fn=batchify, num_workers=2)
    return numbered("output", list(loader))


def model(task, name, build, inputs, **more):
    return Model("gluonnlp", task, name, build, inputs, **more)


CHECKS = [
    model("BERT", "BERTModel", bert, bert_inputs),
    model(
        "BERT",
        "RoBERTaModel",
        lambda: nlp.model.RoBERTaModel(encoder(), WORDS, UNITS, UNITS),
        lambda rng: [tokens(rng, 2, 7), LENGTHS, POSITIONS],
    ),
    model(
        "BERT",
        "DistilBERTModel",
        lambda: nlp.model.DistilBERTModel(encoder(), WORDS, UNITS, UNITS),
        lambda rng: [tokens(rng, 2, 7), LENGTHS],
    ),
    model(
        "Transformer",
        "NMTModel",
        translator,
        lambda rng: [tokens(rng, 2, 7), tokens(rng, 2, 7), LENGTHS, LENGTHS - 1],
    ),
    model("Transformer", "MLPAttentionCell", attention, attention_inputs),
    model(
        "language models",
        "StandardRNN",
        lambda: nlp.model.train.StandardRNN("gru", WORDS, 8, 8, 2, dropout=0, tie_weights=True),
        sequences,
        call=with_states,
    ),
    model(
        "language models",
        "AWDRNN",
        lambda: nlp.model.train.AWDRNN("lstm", WORDS, 8, 12, 2),
        sequences,
        call=with_states,
        train_mode=False,
    ),
    model(
        "language models",
        "BigRNN",
        lambda: nlp.model.train.BigRNN(WORDS, 8, 12, 1, 8, 5, sparse_weight=False, sparse_grad=True),
        lambda rng: sequences(rng) + sequences(rng),
        call=sampled_softmax,
    ),
    model(
        "language models",
        "ELMoBiLM",
        elmo,
        lambda rng: [tokens(rng, 2, 4, 6), np.array([[1, 1, 1, 1], [1, 1, 0, 0]], "float32")],
        call=lambda net, letters, mask: net(letters, net.begin_state(mx.nd.zeros, batch_size=2), mask),
    ),
    Program("gluonnlp", "programs", "beam search", beam_search),
    Program("gluonnlp", "programs", "fine-tuning and export", fine_tuning),
    Program("gluonnlp", "programs", "ShardedDataLoader", bucketed_batches),
]
