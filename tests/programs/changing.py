"""Random programs that read Python's state, which changes between calls, and exports at other shapes."""

import dataclasses
import random
import re
import types

import numpy as np

import gluonjax as mx
from tests.programs import running
from tests.programs.comparing import Route, export_refusal, graph_refusal, hidden_in_a_step
from tests.programs.program import Statement

STATE = [
    "{} * gain",
    "{} * self.rate",
    "F.broadcast_mul({}, scale)",
    "{} * (0.5 if flags.halves else 1)",
    "{} * given.settings.gain",
    "F.broadcast_add({}, given.table['offset'])",
]
SHAPES = [
    "{} * (3 / {x}.shape[0])",
    "{} / {x}.shape[-1]",
    "{} * (0.5 if len({x}) > 3 else 1)",
    "{} / {x}.ndim",
]
CARRIES = [
    Statement("self.carried = (self.carried * 0.5 + v0.mean()).detach()"),
    Statement("given.table['offset'] = F.tanh(self.carried).detach()"),
]


def _edited(program, body, edit):
    """The statements, with `edit` applied to each expression that makes an array and not a view."""
    for statement in body:
        functions = tuple(f._replace(body=tuple(_edited(program, f.body, edit))) for f in statement.functions)
        found = re.fullmatch(r"(v\d+) = (.*)", statement.text)
        if found and program.values[found[1]].root == found[1]:
            statement = statement._replace(text=f"{found[1]} = {edit(found[2])}")
        yield statement._replace(functions=functions)


def _sprinkled(program, forms, least):
    """The program with these forms around some of its expressions, and around its first output."""
    chance = random.Random(program.seed)

    def wrapped(expression):
        return chance.choice(forms).format(f"({expression})", x=chance.choice(program.inputs))

    def sometimes_wrapped(expression):
        return wrapped(expression) if chance.random() < 0.4 else expression

    body, (first, *others) = list(_edited(program, program.body, sometimes_wrapped)), program.outputs
    for at in range(least):
        body.append(Statement(f"v0 = {wrapped('v0' if at else first)}"))
    values = program.values | {"v0": program.values[first]._replace(root="v0")}
    return program._replace(body=tuple(body), outputs=("v0", *others), values=values)


def with_state(program):
    program = _sprinkled(program, STATE, least=3)
    return program._replace(body=(*program.body, *CARRIES), keywords=("given",))


def with_shapes(program):
    return _sprinkled(program, SHAPES, least=1) if program.seed % 2 else program


class Settings:
    gain = 1


@dataclasses.dataclass
class Given:
    settings: Settings
    table: dict


class ChangingRun(running.Run):
    """Before each step and each prediction, some of the state gets new values."""

    def __init__(self, program, hybridizes):
        self.scope = {"gain": 1, "scale": mx.nd.ones(1), "flags": types.SimpleNamespace(halves=False)}
        super().__init__(mx, program, running.built(mx, program, self.scope))
        self.net.hybridize(hybridizes)
        self.net.rate, self.given = 1, Given(Settings(), {})

    def batch(self, when):
        chance = random.Random(f"{self.program.seed} {when}")
        if when in ("at first", "step 0"):  # a compiled step's route does not predict before it trains
            self.net.carried, self.given.table["offset"] = mx.nd.zeros(1), mx.nd.zeros(1)
        number = chance.uniform(0.5, 1)
        changes = [
            lambda: self.scope.update(gain=number),
            lambda: self.scope.update(scale=mx.nd.array([number])),
            lambda: setattr(self.net, "rate", number),
            lambda: setattr(self.scope["flags"], "halves", not self.scope["flags"].halves),
            lambda: setattr(self.given.settings, "gain", number),
            lambda: self.given.table.update(offset=mx.nd.array([number])),
        ]
        for change in chance.sample(changes, 0 if when == "at first" else chance.randint(1, 3)):
            change()
        return super().batch(when)

    def forward(self, arrays):
        return list(self.net(*arrays, given=self.given))

    def note_call(self, when, batch, outputs):
        super().note_call(when, batch, outputs)
        if "second batch" in when or self.program.grad_req != "add":  # a compiled step takes both at once
            self.note(when, "output", {"carried": self.net.carried, "offset": self.given.table["offset"]})


def _changing(program, hybridizes=False, compiled=False):
    return ChangingRun(with_state(program), hybridizes).all(compiled=compiled)


def _at_other_sizes(program, net):
    """The outputs for batches of 1 and 5 in place of 3, unless the net refuses them."""
    found = {}
    for size in (1, 5):
        values = [program.values[name] for name in program.inputs]
        shapes = [(size, *each.shape[1:]) if each.shape[0] == 3 else each.shape for each in values]
        drawn = [running.numbers(program, f"{size} {at}", shape) for at, shape in enumerate(shapes)]
        arrays = [np.floor(d * 3 + 3) if each.is_ids else d for d, each in zip(drawn, values, strict=True)]
        try:
            outputs = net(*map(mx.nd.array, arrays))
        except (mx.MXNetError, IndexError, ValueError):
            continue
        outputs = outputs if isinstance(outputs, list) else [outputs]
        found |= {(f"a batch of {size}", "resized", at): each.asnumpy() for at, each in enumerate(outputs)}
    return found


def _with_copies(program):
    """Eagerly, a batch of 1 makes a view of a slice such as `x[:, 0]`. In a file it stays a copy."""

    def copied(expression):
        return f"{expression}.copy()" if re.fullmatch(r"\w+\[.*\]", expression) else expression

    return program._replace(body=tuple(_edited(program, program.body, copied)))


def _resized_eagerly(program):
    return _at_other_sizes(program, running.built(mx, with_shapes(_with_copies(program))))


def _resized_file(program, prefix):
    running.export(mx, with_shapes(program), prefix)
    names = [f"data{at}" for at in range(len(program.inputs))]
    net = mx.gluon.SymbolBlock.imports(f"{prefix}-symbol.json", names, f"{prefix}-0000.params")
    return _at_other_sizes(program, net)


CHANGING = [
    Route(
        "hybridized, changing",
        lambda program, _: _changing(program, True),
        graph_refusal,
        reference=_changing,
        changed=with_state,
    ),
    Route(
        "compiled, changing",
        lambda program, _: _changing(program, program.seed % 3 == 0, compiled=True),
        graph_refusal,
        hidden_in_a_step,
        reference=_changing,
        changed=with_state,
    ),
]
RESIZED = Route(
    "imported, resized", _resized_file, export_refusal, reference=_resized_eagerly, changed=with_shapes
)
