"""Train a character-level LSTM on Python's language reference, and sample from it.

The text is what `help()` shows for Python's topics. It ships with the interpreter, under the
Python Software Foundation's licence.
"""

import argparse
import math
from collections.abc import Iterator
from pydoc_data.topics import topics

import numpy as np

import gluonjax as mx
from gluonjax import gluon, nd
from gluonjax.gluon import nn, rnn

BATCH_SIZE, WINDOW = 32, 50
States = list[nd.NDArray]


class CharModel(gluon.HybridBlock):
    """Scores for each next character, from ids of shape (time, batch)."""

    def __init__(self, alphabet_size: int, width: int) -> None:
        super().__init__()
        self.embed = nn.Embedding(alphabet_size, 32)
        self.lstm = rnn.LSTM(width)
        self.decode = nn.Dense(alphabet_size, flatten=False)

    def hybrid_forward(self, F, ids, states):
        hidden, states = self.lstm(self.embed(ids), states)
        return self.decode(hidden), states


def load_text() -> tuple[str, np.ndarray]:
    """The alphabet, and the text as positions in it."""
    pages = dict.fromkeys(topics.values())  # some topics share a page
    text = " ".join(" ".join(pages).split())
    alphabet, ids = np.unique(list(text), return_inverse=True)
    return "".join(alphabet), ids.astype("int32")


def windows(ids: np.ndarray) -> Iterator[tuple[nd.NDArray, nd.NDArray]]:
    """Inputs and targets. Each column goes on where it stopped in the window before."""
    columns = ids[: len(ids) // BATCH_SIZE * BATCH_SIZE].reshape(BATCH_SIZE, -1).T
    for start in range(0, len(columns) - WINDOW, WINDOW):  # a short last window would compile again
        window = nd.array(columns[start : start + WINDOW + 1], dtype="int32")
        yield window[:-1], window[1:]


def train(net: CharModel, loss_of, ids: np.ndarray, steps: int) -> None:
    schedule = mx.lr_scheduler.CosineScheduler(steps, base_lr=0.01)
    trainer = gluon.Trainer(net.collect_params(), mx.optimizer.Adam(0.01, lr_scheduler=schedule))
    step = trainer.compile(loss_of, clip_global_norm=1.0)
    taken = 0
    while True:
        states = net.lstm.begin_state(BATCH_SIZE)
        for x, y in windows(ids):
            # The states enter the next step as plain values, which truncates backpropagation.
            loss, states = step(x, y, states, batch_size=1)
            taken += 1
            if taken % 100 == 0:
                print(f"step {taken}: {loss.asscalar() / math.log(2):.2f} bits per character")
            if taken >= steps:
                return


def bits_per_character(net: CharModel, loss_of, ids: np.ndarray) -> float:
    states, losses = net.lstm.begin_state(BATCH_SIZE), []
    for x, y in windows(ids):
        loss, states = loss_of(x, y, states)
        losses.append(loss.asscalar())
    return float(np.mean(losses)) / math.log(2)


def sample(net: CharModel, alphabet: str, text: str, length: int, temperature: float = 0.7) -> str:
    """`text`, continued one character at a time."""
    states = net.lstm.begin_state(1)
    for position in range(len(text) + length - 1):
        scores, states = net(nd.array([[alphabet.index(text[position])]], dtype="int32"), states)
        if position == len(text) - 1:
            text += alphabet[nd.random.multinomial(nd.softmax(scores[0, 0] / temperature)).asscalar()]
    return text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=800, help="training steps")
    parser.add_argument("--width", type=int, default=256, help="the LSTM's hidden size")
    options = parser.parse_args()

    mx.random.seed(0)
    alphabet, ids = load_text()
    net = CharModel(len(alphabet), options.width)
    net.initialize(mx.init.Xavier())
    net.hybridize()
    loss_fn = gluon.loss.SoftmaxCrossEntropyLoss()

    def loss_of(x: nd.NDArray, y: nd.NDArray, states: States) -> tuple[nd.NDArray, States]:
        scores, states = net(x, states)
        return loss_fn(scores, y).mean(), states

    training, held_out = np.split(ids, [len(ids) * 19 // 20])
    train(net, loss_of, training, options.steps)
    frequencies = (np.bincount(training, minlength=len(alphabet)) + 1) / (len(training) + len(alphabet))
    print(f"Bits per held-out character, by letter frequency: {-np.log2(frequencies[held_out]).mean():.2f}")
    print(f"Bits per held-out character, by the model: {bits_per_character(net, loss_of, held_out):.2f}")
    print("Sample:", sample(net, alphabet, "The value of ", 300))


if __name__ == "__main__":
    main()
