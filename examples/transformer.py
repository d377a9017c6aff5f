"""Train a small Transformer, written in Gluon 2's style, to turn "3 march 1987" into "1987-03-03"."""

import argparse
import datetime
import math
import random

import gluonjax as mx
from gluonjax import gluon, np, npx
from gluonjax.gluon import nn

ALPHABET = "_^ ,-0123456789abcdefghijklmnopqrstuvwxyz"  # _ pads, and ^ starts an answer
MONTHS = "january february march april may june july august september october november december"
FORMS = ("{day} {month} {year}", "{month} {day}, {year}", "{day} {month:.3} {year}", "{year} {month} {day}")
SOURCE_LENGTH, TARGET_LENGTH, BATCH_SIZE, HEADS = 18, 10, 64, 4


class Attention(nn.HybridBlock):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.query, self.key, self.value, self.output = (nn.Dense(width, flatten=False) for _ in range(4))

    def forward(self, x, memory, mask):
        def heads(values):
            return npx.reshape(values, (-2, -2, HEADS, -1)).transpose(0, 2, 1, 3)

        query, key, value = heads(self.query(x)), heads(self.key(memory)), heads(self.value(memory))
        scores = npx.batch_dot(query, key, transpose_b=True) / math.sqrt(query.shape[-1])
        mixed = npx.batch_dot(npx.masked_softmax(scores, mask), value)
        return self.output(npx.reshape(mixed.transpose(0, 2, 1, 3), (-2, -2, -1)))


class Layer(nn.HybridBlock):
    """Self-attention, in a decoder attention to the source too, and a feed-forward net."""

    def __init__(self, width: int, decodes: bool) -> None:
        super().__init__()
        self.own_norm, self.own = nn.LayerNorm(), Attention(width)
        if decodes:
            self.source_norm, self.source = nn.LayerNorm(), Attention(width)
        self.feed = nn.HybridSequential()
        self.feed.add(nn.LayerNorm(), nn.Dense(2 * width, flatten=False), nn.GELU())
        self.feed.add(nn.Dense(width, flatten=False))

    def forward(self, x, mask, source=None, source_mask=None):
        normal = self.own_norm(x)
        x = x + self.own(normal, normal, mask)
        if source is not None:
            x = x + self.source(self.source_norm(x), source, source_mask)
        return x + self.feed(x)


class Embedding(nn.HybridBlock):
    """A vector for each character, plus a learned one for its position."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.characters = nn.Embedding(len(ALPHABET), width)
        self.positions = gluon.Parameter("positions", shape=(-1, width), allow_deferred_init=True)

    def infer_shape(self, ids):
        self.positions.shape = (ids.shape[1], -1)

    def forward(self, ids):
        return self.characters(ids) + self.positions.data(ids.device)


class Transformer(nn.HybridBlock):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.source, self.encoder, self.norm = Embedding(width), Layer(width, False), nn.LayerNorm()
        self.target, self.decoder = Embedding(width), Layer(width, True)
        self.target.characters.share_parameters(self.source.characters.collect_params())
        self.scores = nn.Dense(len(ALPHABET), flatten=False)

    def forward(self, source, written):
        present = (source != 0)[:, None, None, :]
        steps = npx.arange_like(written, axis=1)
        memory = self.norm(self.encoder(self.source(source), present))
        return self.scores(self.decoder(self.target(written), steps[:, None] >= steps, memory, present))


def encode(texts: list[str], length: int) -> np.ndarray:
    return np.array([[ALPHABET.index(c) for c in text.ljust(length, "_")] for text in texts], dtype="int32")


def in_words(date: datetime.date) -> str:
    return random.choice(FORMS).format(day=date.day, month=MONTHS.split()[date.month - 1], year=date.year)


def translate(net: Transformer, texts: list[str]) -> list[str]:
    """Choose the likeliest next character, ten times. The shapes stay, so this compiles once."""
    source, written = encode(texts, SOURCE_LENGTH), encode(["^"] * len(texts), TARGET_LENGTH + 1)
    for _ in range(TARGET_LENGTH):
        written[:, 1:] = net(source, written[:, :-1]).argmax(axis=-1)
    return ["".join(ALPHABET[at] for at in row) for row in written[:, 1:].tolist()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=600, help="training steps")
    parser.add_argument("--width", type=int, default=48, help=f"the model's width, a multiple of {HEADS}")
    options = parser.parse_args()

    npx.set_np()
    npx.random.seed(0)
    random.seed(0)
    dates = [datetime.date(1950, 1, 1) + datetime.timedelta(days) for days in range(36500)]
    random.shuffle(dates)
    held_out, training = dates[:200], dates[200:]

    net, loss_fn = Transformer(options.width), gluon.loss.SoftmaxCrossEntropyLoss()
    net.initialize(mx.init.Xavier(), device=mx.current_device())
    net.hybridize()
    schedule = mx.lr_scheduler.CosineScheduler(options.steps, 0.01, warmup_steps=options.steps // 10)
    trainer = gluon.Trainer(net.collect_params(), "adamw", {"learning_rate": 0.01, "lr_scheduler": schedule})
    step = trainer.compile(lambda x, y: loss_fn(net(x, y[:, :-1]), y[:, 1:]).mean(), clip_global_norm=1.0)
    for taken in range(1, options.steps + 1):
        batch = random.sample(training, BATCH_SIZE)
        source = encode([in_words(date) for date in batch], SOURCE_LENGTH)
        loss = step(source, encode([f"^{date}" for date in batch], TARGET_LENGTH + 1), batch_size=1)
        if taken in (1, options.steps) or taken % 100 == 0:
            print(f"step {taken}: loss {loss.item():.3f}")

    texts = [in_words(date) for date in held_out]
    answers = translate(net, texts)
    right = sum(answer == str(date) for answer, date in zip(answers, held_out, strict=True))
    print(f"Held-out dates translated exactly: {right} of {len(held_out)}")
    for text, answer in zip(texts[:4], answers, strict=False):
        print(f"  {text} -> {answer}")


if __name__ == "__main__":
    main()
