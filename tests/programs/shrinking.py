"""Making a program that fails smaller, until it is a few lines."""

import re

from tests.programs.program import pruned, reads, source, walk


def _edited(body, dropped=None, old="", new=""):
    """`body` without a statement, or with `new` wherever it reads `old`."""

    def renamed(text):
        return re.sub(rf"\b{old}\b", new, text) if old else text

    return tuple(
        statement._replace(
            text=statement.text if old in statement.makes else renamed(statement.text),
            functions=tuple(
                f._replace(body=_edited(f.body, dropped, old, new), returns=renamed(f.returns))
                for f in statement.functions
            ),
        )
        for statement in body
        if statement is not dropped
    )


def _smaller(program):
    yield from (program._replace(steps=steps) for steps in range(program.steps))
    if program.grad_req != "write":
        yield program._replace(grad_req="write")
    outputs, values = program.outputs, program.values
    if len(outputs) > 1:
        yield from (program._replace(outputs=(name,)) for name in outputs)
        yield from (program._replace(outputs=outputs[:at] + outputs[at + 1 :]) for at in range(len(outputs)))
    else:
        earlier = [name for each in program.body for name in each.makes if name != outputs[0]]
        yield from (program._replace(outputs=(name,)) for name in [*earlier[-3:], program.inputs[0]])
    statements = list(walk(program.body))
    written = {statement.writes for statement in statements}
    for statement in reversed(statements):
        if not statement.makes:
            yield program._replace(body=_edited(program.body, statement))
        for old in (name for name in statement.makes if values[name].root not in written):
            # An operand, or an input, stands in for the result.
            for new in dict.fromkeys([*_operands(statement), *program.inputs]):
                if new in values and _is_like(values[new], values[old]):
                    renamed = tuple(new if name == old else name for name in outputs)
                    yield program._replace(body=_edited(program.body, None, old, new), outputs=renamed)


def _operands(statement):
    inner = list(walk([statement]))
    local = {name for each in inner for name in each.makes}
    local.update(name for each in inner for function in each.functions for name in function.arguments)
    return sorted(reads(statement) - local)


def _is_like(a, b):
    return (a.shape, a.is_ids) == (b.shape, b.is_ids)


def _size(program):
    return source(program).count("\n"), len(program.outputs), program.steps, program.grad_req == "add"


def shrink(program, fails):
    """A program for which `fails` is still true, and from which no one step takes more."""
    while True:
        candidates = (each for each in map(pruned, _smaller(program)) if _size(each) < _size(program))
        if (smaller := next(filter(fails, candidates), None)) is None:
            return program
        program = smaller
