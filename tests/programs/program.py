"""A program as plain data, and the Python that it stands for. Real MXNet's Python imports this too."""

import re
from typing import NamedTuple


class Value(NamedTuple):
    shape: tuple
    root: str
    """The variable that owns the storage: another one, if this is a view."""
    is_ids: bool = False


class Function(NamedTuple):
    """A loop's body, or a branch."""

    name: str
    arguments: tuple
    body: tuple
    returns: str


class Statement(NamedTuple):
    text: str
    makes: tuple = ()
    features: tuple = ()
    writes: str = ""
    """The root of what it changes in place."""
    functions: tuple = ()


class Program(NamedTuple):
    seed: int
    inputs: tuple
    constant_inputs: tuple
    """Those that take no gradient."""
    members: dict
    """The expression that makes each layer and parameter of the block."""
    body: tuple
    outputs: tuple
    values: dict
    optimizer: tuple
    grad_req: str
    steps: int
    keywords: tuple = ()
    """The arguments that are no arrays."""


def names_in(text):
    return re.findall(r"\b[a-z]+\d+\b", text)


def walk(body):
    for statement in body:
        for function in statement.functions:
            yield from walk(function.body)
        yield statement


def reads(statement):
    """The names that a statement and its functions use."""
    found = set()
    for each in walk([statement]):
        found |= set(names_in(each.text)) - set(each.makes)
        found.update(name for function in each.functions for name in names_in(function.returns))
    return found


def pruned(program):
    """Without the statements and members that neither an output nor an input depends on."""

    def live(body, results):
        needed, kept = set(results), []
        for statement in reversed(body):
            roots = {program.values[name].root for name in needed if name in program.values}
            if needed.intersection(statement.makes) or statement.writes in {*roots, *program.inputs}:
                functions = [f._replace(body=live(f.body, outside(f))) for f in statement.functions]
                kept.append(statement._replace(functions=tuple(functions)))
                needed |= reads(kept[-1])
        return tuple(reversed(kept))

    def outside(function):
        return [
            *names_in(function.returns),
            *(s.writes for s in function.body if "outer write" in s.features),
        ]

    body = live(program.body, program.outputs)
    used = set(program.outputs).union(*map(reads, body))
    for name, text in reversed(program.members.items()):
        used.update(names_in(text) if name in used else ())
    return program._replace(body=body, members={k: v for k, v in program.members.items() if k in used})


def features(program):
    """What the program exercises. Routes refuse by these, and the runs are counted by them."""
    statements = list(walk(program.body))
    found = {feature for statement in statements for feature in statement.features}
    uses = [name for each in statements for name in names_in(each.text) if name not in each.makes]
    used = set(program.outputs).union(*map(reads, program.body))
    inner = [each for outer in statements for f in outer.functions for each in walk(f.body)]
    inside = {feature for statement in inner for feature in statement.features}
    made = [name for each in statements for name in each.makes]
    made += [name for each in statements for f in each.functions for name in names_in(" ".join(f.arguments))]
    norms = [name for name in uses if name.startswith("norm")]
    holds = {
        "write to an input": any(each.writes in program.inputs for each in statements),
        "nested control flow": any(each.functions for each in inner),
        "cond or while_loop in a loop": any(
            not {"cond", "while_loop"}.isdisjoint(each.features)
            for loop in statements
            for function in loop.functions * ("cond" not in loop.features)
            for each in walk(function.body)
        ),
        "lookup in a body": "lookup" in inside,
        "table in a body": bool(inside & {"lookup", "whole table"}),
        "layer in a body": bool(inside & {"dense", "convolution", "batch norm"}),
        "batch norm in a body": "batch norm" in inside,
        "batch norm twice": len(norms) > len(set(norms)),
        "two lookups": sum("lookup" in each.features for each in statements) > 1,
        "unused result": not used.issuperset(made),
        "unused input": not used.issuperset(program.inputs),
        "input as output": not set(program.outputs).isdisjoint([*program.inputs, *program.members]),
        "output twice": len(set(program.outputs)) < len(program.outputs),
        "grad_req add": program.grad_req == "add",
    }
    return found | {name for name, held in holds.items() if held}


def may_skip_parameters(program):
    """Whether eager code may give no gradient where a graph gives zeros, as in MXNet.

    Momentum, weight decay and a row-sparse gradient's list of rows would tell the two apart.
    """
    return bool(
        features(program)
        & {"cond", "open-ended loop", "detach", "paused write", "overwrite", "unused result"}
    )


def _lines(body, indent):
    for statement in body:
        for function in statement.functions:
            yield f"{indent}def {function.name}({', '.join(function.arguments)}):"
            yield from _lines(function.body, indent + "    ")
            yield f"{indent}    return {function.returns}"
        yield indent + statement.text


def source(program):
    """The block, as the Python that every route runs."""
    parameters = [name for name in program.members if name in program.values]
    arguments = ", ".join([*program.inputs, *parameters, *program.keywords])
    shapes = ", ".join(f"{name}: {program.values[name].shape}" for name in program.inputs)
    return "\n".join(
        [
            "class Net(gluon.HybridBlock):",
            "    def __init__(self):",
            "        super().__init__(prefix='')",
            *(f"        self.{name} = {text}" for name, text in program.members.items()),
            "",
            f"    def hybrid_forward(self, F, {arguments}):  # {shapes}",
            *_lines(program.body, " " * 8),
            f"        return [{', '.join(program.outputs)}]",
        ]
    )


def describe(program):
    training = f"{program.steps} step(s) of {program.optimizer}, grad_req {program.grad_req!r}"
    return f"# seed {program.seed}: {training}, no gradient for {program.constant_inputs}\n{source(program)}"
