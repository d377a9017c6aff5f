"""Load GPT-2, generate text with a key-value cache, and fine-tune it with LoRA.

The model is read from a folder, or downloaded from Hugging Face: pip install '.[examples]'.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import optax
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

import gluonjax as mx
from gluonjax import gluon, nd
from gluonjax.gluon import nn

PADDING = -1
LESSONS = [
    "The gluon compiler turns a block into a graph.",
    "The graph is rewritten, and then compiled by XLA.",
    "A sparse table costs only the rows that a batch reads.",
    "A cache keeps the keys and the values of earlier tokens.",
]


class Layer(gluon.HybridBlock):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.norm1, self.norm2 = (nn.LayerNorm(in_channels=width) for _ in range(2))
        self.attention = nn.MultiHeadAttention(width, heads, causal=True, in_units=width)
        self.up = nn.Dense(4 * width, flatten=False, in_units=width)
        self.gelu = nn.GELU(approximation="tanh")
        self.down = nn.Dense(width, flatten=False, in_units=4 * width)

    def forward(self, x, cache=None):
        x = x + self.attention(self.norm1(x), cache=cache)
        return x + self.down(self.gelu(self.up(self.norm2(x))))


class GPT2(gluon.HybridBlock):
    """Gives the logits of the token after each of `ids`, which are int32 of (batch, length)."""

    def __init__(self, config: dict) -> None:
        super().__init__()
        width, self.max_length = config["n_embd"], config["n_positions"]
        self.tokens = nn.Embedding(config["vocab_size"], width)
        self.positions = nn.Embedding(self.max_length, width)
        self.layers = nn.HybridSequential()
        self.layers.add(*(Layer(width, config["n_head"]) for _ in range(config["n_layer"])))
        self.norm = nn.LayerNorm(in_channels=width)

    def begin_cache(self, batch_size: int, max_length: int) -> list:
        if max_length > self.max_length:
            raise ValueError(f"This model has {self.max_length} positions, and {max_length} are needed.")
        return [layer.attention.begin_cache(batch_size, max_length) for layer in self.layers]

    def forward(self, ids, caches=None):
        positions = nd.contrib.arange_like(ids, axis=1)
        x = self.tokens(ids) + self.positions(positions + caches[0].length if caches else positions)
        for at, layer in enumerate(self.layers):
            x = layer(x, caches[at] if caches else None)
        table = self.tokens.weight.data()
        return nd.FullyConnected(self.norm(x), table, num_hidden=len(table), no_bias=True, flatten=False)


def by_attribute_path(saved: dict, layers: int) -> dict:
    """Hugging Face's arrays under our names. Its matrices are (inputs, outputs), and ours the reverse."""
    saved = {name.removeprefix("transformer."): array.asnumpy() for name, array in saved.items()}
    arrays = {"tokens.weight": saved["wte.weight"], "positions.weight": saved["wpe.weight"]}
    norms, denses = {"norm": "ln_f"}, dict[str, str]()
    for at in range(layers):
        ours, theirs = f"layers.{at}", f"h.{at}"
        norms |= {f"{ours}.norm{n}": f"{theirs}.ln_{n}" for n in (1, 2)}
        denses |= {f"{ours}.up": f"{theirs}.mlp.c_fc", f"{ours}.down": f"{theirs}.mlp.c_proj"}
        denses[f"{ours}.attention.output"] = f"{theirs}.attn.c_proj"
        for kind in ("weight", "bias"):
            parts = np.split(saved[f"{theirs}.attn.c_attn.{kind}"].T, 3)
            for name, part in zip(("query", "key", "value"), parts, strict=True):
                arrays[f"{ours}.attention.{name}.{kind}"] = part
    for ours, theirs in norms.items():
        arrays |= {f"{ours}.gamma": saved[f"{theirs}.weight"], f"{ours}.beta": saved[f"{theirs}.bias"]}
    for ours, theirs in denses.items():
        arrays |= {f"{ours}.{kind}": saved[f"{theirs}.{kind}"].T for kind in ("weight", "bias")}
    return arrays


def load(model: str) -> tuple[GPT2, Tokenizer]:
    def file(name: str) -> str:
        return str(Path(model, name)) if Path(model).is_dir() else hf_hub_download(model, name)

    config = json.loads(Path(file("config.json")).read_bytes())
    net = GPT2(config)
    net.load_dict(by_attribute_path(nd.load(file("model.safetensors")), config["n_layer"]), cast_dtype=True)
    net.hybridize()
    return net, Tokenizer.from_file(file("tokenizer.json"))


def generate(net: GPT2, prompt: list[int], count: int) -> list[int]:
    """The likeliest next token, `count` times. After the prompt, each call reads one token and the cache."""
    caches, tokens, new = net.begin_cache(1, len(prompt) + count), [], prompt
    for _ in range(count):
        logits = net(nd.array([new], dtype="int32"), caches)
        new = [int(logits[0, -1].asnumpy().argmax())]
        tokens += new
    return tokens


class LoRA(gluon.HybridBlock):
    """A frozen Dense layer, plus a trained product of low rank that starts at zero."""

    def __init__(self, base: nn.Dense, rank: int = 8) -> None:
        super().__init__()
        outputs, inputs = base.weight.shape
        self.base = base
        self.narrow = nn.Dense(rank, use_bias=False, flatten=False, in_units=inputs)
        self.widen = nn.Dense(outputs, use_bias=False, flatten=False, in_units=rank)
        self.narrow.initialize(mx.init.Normal(inputs**-0.5))
        self.widen.initialize("zeros")

    def forward(self, x):
        return self.base(x) + self.widen(self.narrow(x))


def fine_tune(net: GPT2, sentences: list[list[int]], steps: int) -> list[float]:
    net.setattr("grad_req", "null")
    for layer in net.layers:
        layer.attention.query, layer.attention.value = (
            LoRA(layer.attention.query),
            LoRA(layer.attention.value),
        )
    batch = np.full((len(sentences), max(map(len, sentences))), PADDING)
    for row, sentence in zip(batch, sentences, strict=True):
        row[: len(sentence)] = sentence
    loss_fn = gluon.loss.SoftmaxCrossEntropyLoss(ignore_index=PADDING)
    trainer = gluon.Trainer(net.collect_params(), optax.adamw(3e-3))
    step = trainer.compile(lambda ids, targets: loss_fn(net(ids), targets))
    return [step(batch[:, :-1].clip(0), batch[:, 1:]).mean().asscalar() for _ in range(steps)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--model", default="distilbert/distilgpt2", help="a name on Hugging Face, or a folder"
    )
    parser.add_argument("--prompt", default="The gluon compiler")
    parser.add_argument("--tokens", type=int, default=12, help="how many to generate")
    parser.add_argument("--steps", type=int, default=25, help="of fine-tuning")
    options = parser.parse_args()
    mx.random.seed(0)
    net, tokenizer = load(options.model)
    if not (prompt := tokenizer.encode(options.prompt).ids):
        parser.error("the prompt is empty")
    print("Before:", repr(tokenizer.decode(prompt + generate(net, prompt, options.tokens))))
    if options.steps:
        losses = fine_tune(net, [tokenizer.encode(lesson).ids for lesson in LESSONS], options.steps)
        print(f"The loss fell from {losses[0]:.3f} to {losses[-1]:.3f}.")
        print("After: ", repr(tokenizer.decode(prompt + generate(net, prompt, options.tokens))))


if __name__ == "__main__":
    main()
