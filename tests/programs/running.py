"""Running a program on `mxnet` or on `gluonjax`, and noting all that can be seen.

Each route gives a dict whose keys are (when, what, of which array).
"""

import json
import warnings
import zlib
from pathlib import Path

import numpy as np

from tests.programs.program import may_skip_parameters, source


def numbers(program, label, shape):
    """Values in [-1, 1), which depend on nothing but the seed and the label."""
    state = np.random.RandomState(zlib.crc32(f"{program.seed} {label}".encode()))
    return state.uniform(-1, 1, shape).astype("float32")


def optimizer_of(program):
    name, options = program.optimizer
    if may_skip_parameters(program) and name != "adagrad":
        name, options = "sgd", {}
    return name, {"learning_rate": 0.25, **options}


def built(mx, program, scope=None):
    scope = {} if scope is None else scope
    scope.update(autograd=mx.autograd, gluon=mx.gluon, nn=mx.gluon.nn)
    exec(compile(source(program), f"<program {program.seed}>", "exec"), scope)
    net = scope["Net"]()
    net.initialize()
    for name, param in net.collect_params().items():
        values = numbers(program, name, param.shape)
        if name.endswith(("_var", "_gamma")):
            values = 1 + values / 2
        elif name.startswith(("dense", "convolution")):
            values /= values[0].size ** 0.5
        param.set_data(mx.nd.array(values))
    return net


class Run:
    """A prediction, some steps of training, and another prediction."""

    def __init__(self, mx, program, net, inputs=None):
        self.mx, self.program, self.net, self.seen = mx, program, net, {}
        self.inputs = program.inputs if inputs is None else inputs
        self.params = dict(net.collect_params().items())
        # With this factor, there is something to train whatever the program is.
        self.params["gain"] = mx.gluon.Parameter("gain", shape=(1,), init="ones")
        self.params["gain"].initialize()
        self.trained = {name: param for name, param in self.params.items() if param.grad_req != "null"}
        for param in self.trained.values():
            param.grad_req = program.grad_req

    def note(self, when, what, arrays):
        self.seen.update({(when, what, name): array.asnumpy() for name, array in arrays.items()})

    def batch(self, when):
        arrays = {}
        for name in self.inputs:
            value = self.program.values[name]
            drawn = numbers(self.program, f"{when} {name}", value.shape)
            arrays[name] = self.mx.nd.array(np.floor(drawn * 3 + 3) if value.is_ids else drawn)
        return arrays

    def forward(self, arrays):
        outputs = self.net(*arrays)
        return list(outputs) if isinstance(outputs, list | tuple) else [outputs]

    def note_call(self, when, batch, outputs):
        self.note(when, "output", dict(enumerate(outputs)))
        self.note(when, "input", batch)

    def predict(self, when):
        batch = self.batch(when)
        self.note_call(when, batch, self.forward(batch.values()))

    def heads(self):
        shapes = [self.program.values[name].shape for name in self.program.outputs]
        drawn = [numbers(self.program, f"head {at}", shape) for at, shape in enumerate(shapes)]
        return [self.mx.nd.array(each / each.size**0.25) for each in drawn]

    def loss(self, outputs, heads):
        terms = [(output * head).sum() for output, head in zip(outputs, heads, strict=True)]
        return sum(terms[1:], terms[0]) * self.params["gain"].data()

    def plain_step(self, trainer):
        def step(when, batches):
            if self.program.grad_req == "add" or may_skip_parameters(self.program):
                for param in self.trained.values():
                    param.zero_grad()
            for label, batch in batches.items():
                watched = {k: v for k, v in batch.items() if k not in self.program.constant_inputs}
                for array in watched.values():
                    array.attach_grad(self.program.grad_req)
                heads = self.heads()
                with self.mx.autograd.record():
                    outputs = self.forward(batch.values())
                    loss = self.loss(outputs, heads)
                loss.backward()
                self.note_call(label, batch, outputs)
                self.note(label, "gradient", {name: array.grad for name, array in watched.items()})
            self.note_gradients(when)
            trainer.step(3, ignore_stale_grad=True)

        return step

    def note_gradients(self, when):
        for name, param in self.trained.items():
            gradient = param.grad()
            self.seen[when, "gradient", name] = gradient.asnumpy()
            self.seen[when, "storage", name] = gradient.stype
            if gradient.stype == "row_sparse" and not may_skip_parameters(self.program):
                self.seen[when, "rows", name] = gradient.indices.asnumpy()

    def compiled_step(self, trainer):
        def loss_and_outputs(batches, heads):
            outputs = [self.forward(batch) for batch in batches]
            losses = [self.loss(each, heads) for each in outputs]
            return sum(losses[1:], losses[0]), outputs

        compiled = trainer.compile(loss_and_outputs, ignore_stale_grad=True)

        def step(when, batches):
            for param in self.trained.values():
                param.zero_grad()
            _, outputs = compiled(
                [list(each.values()) for each in batches.values()], self.heads(), batch_size=3
            )
            for (label, batch), results in zip(batches.items(), outputs, strict=True):
                self.note_call(label, batch, results)

        return step

    def train(self, make_step):
        step = make_step(self.mx.gluon.Trainer(list(self.trained.values()), *optimizer_of(self.program)))
        copies, views = {}, {}
        for number in range(self.program.steps):
            when = f"step {number}"
            if number == 1:  # these live through updates that reuse the weights' memory
                copies = {name: param.data().copy() for name, param in self.params.items()}
                views = {name: param.data().reshape((-1,)) for name, param in self.params.items()}
            labels = [when, f"{when}, second batch"][: 1 + (self.program.grad_req == "add")]
            step(when, {label: self.batch(label) for label in labels})
            self.note(f"after {when}", "weight", {name: param.data() for name, param in self.params.items()})
        self.note("after training", "copy", copies)
        self.note("after training", "view", views)

    def all(self, compiled=False, trains=True):
        with warnings.catch_warnings():
            warnings.filterwarnings(
                "ignore", "Parameter .* is not used|The .* input to HybridBlock is not used"
            )
            if not compiled:
                self.predict("at first")
            if trains and self.program.steps:
                self.train(self.compiled_step if compiled else self.plain_step)
            if trains and self.program.steps and not compiled:
                self.predict("after training")
        return self.seen


def eager(mx, program, trains=True):
    return Run(mx, program, built(mx, program)).all(trains=trains)


def hybridized(mx, program, trains=True):
    net = built(mx, program)
    net.hybridize()
    return Run(mx, program, net).all(trains=trains)


def compiled(mx, program):
    net = built(mx, program)
    net.hybridize(program.seed % 3 == 0)  # a step traces Symbols in a hybridized block, and else NDArrays
    return Run(mx, program, net).all(compiled=True)


def export(mx, program, prefix):
    net = built(mx, program)
    net.hybridize()
    Run(mx, program, net).all(trains=False)
    net.export(prefix)


def imported(mx, program, prefix, trains=True):
    """Runs the files that `export` wrote, on the inputs that their graph has."""
    nodes = {node["name"] for node in json.loads(Path(f"{prefix}-symbol.json").read_text())["nodes"]}
    inputs = {f"data{at}": name for at, name in enumerate(program.inputs)}
    if mx.__name__ == "mxnet" and hasattr(mx.base, "_LIB"):  # it refuses inputs that the graph lacks
        inputs = {label: name for label, name in inputs.items() if label in nodes}
    net = mx.gluon.SymbolBlock.imports(f"{prefix}-symbol.json", list(inputs), f"{prefix}-0000.params")
    return Run(mx, program, net, list(inputs.values())).all(trains=trains)
