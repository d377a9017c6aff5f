"""The generator's rules for loops and branches, whose bodies it fills by all its rules."""

from tests.programs.program import Function, Statement, reads
from tests.programs.scope import SHAPES, Scope, broadcast


class ControlFlow(Scope):
    def function(self, stem, likes, finish):
        """A function of arguments like these variables. `finish` takes their names, and gives its result."""
        outer = self.body, self.visible, self.writable, self.outer_writable
        self.body, self.visible, self.writable, self.outer_writable = (
            [],
            list(self.visible),
            set(),
            self.writable,
        )
        self.depth += 1
        arguments = [
            self.declare("a", shape, self.bound(x), None, self.values[x].is_ids) for x, shape in likes
        ]
        self.visible[len(outer[1]) :] = arguments[::-1]  # a loop's rows are the likeliest operands
        self.fill(self.random.randint(1, 3))
        arguments, returns = finish(arguments)
        function = Function(self.name(stem), tuple(arguments), tuple(self.body), returns)
        self.body, self.visible, self.writable, self.outer_writable = outer
        self.depth -= 1
        return function

    def next_state(self, state):
        """The state mixed with what the body has not used yet, or sometimes another array as it is."""
        shape = self.shape(state)
        if self.chance(0.12):
            return self.pick(lambda each: each == shape)
        used = set().union(*(reads(statement) for statement in self.body if statement.makes))
        unused = [name for statement in self.body for name in statement.makes if name not in {*used, state}]
        usable = [name for name in unused if name in self.visible and not self.values[name].is_ids]
        text = state
        for name in usable or [self.pick()]:
            fits = broadcast(shape, self.shape(name)) == shape
            text = f"F.broadcast_add({text}, {name}{'' if fits else '.mean()'})"
        return self.let(f"F.tanh({text})", shape, 1)

    def control(self, text, shapes, functions, *features):
        """On arrays, a result may be the very array that a function returned, and in a graph it is a copy.

        So from here on, nothing that the statement mentions is written to.
        """
        names = [self.declare("v", shape, 2) for shape in shapes]
        outer = [each.writes for f in functions for each in f.body if "outer write" in each.features]
        statement = Statement(
            text.format(*names), tuple(names), features, "".join(outer[:1]), tuple(functions)
        )
        self.writable -= {self.values[name].root for name in reads(statement) if name in self.values}
        self.body.append(statement)
        return names

    def loop_output(self, shapes):
        output = self.pick(lambda shape: (3, *shape) in SHAPES) or self.let(f"{self.pick()}.mean()", (1,), 1)
        shapes.append((3, *self.shape(output)))
        return output

    def foreach(self):
        if self.depth > 1:
            return
        data = [self.pick(lambda shape: shape[0] == 3 and (shape[1:] or (1,)) in SHAPES)]
        if self.lookup in self.rules and self.chance(0.7):
            data.append(self.pick(lambda shape: shape[0] == 3, is_ids=True))
        states, shapes = [self.pick() for _ in range(self.random.randint(1, 2))], []

        def finish(arguments):
            rows, old = arguments[: len(data)], arguments[len(data) :]
            self.body.insert(
                0, Statement(f"[{', '.join(rows)}], [{', '.join(old)}] = rows, states", tuple(arguments))
            )
            if len(rows) > 1:
                self.lookup(rows[1])
            new = [self.next_state(state) for state in old]
            return ["rows", "states"], f"{self.loop_output(shapes)}, [{', '.join(new)}]"

        likes = [*((x, self.shape(x)[1:] or (1,)) for x in data), *((x, self.shape(x)) for x in states)]
        body = self.function("step", likes, finish)
        call = f"F.contrib.foreach({body.name}, [{', '.join(data)}], [{', '.join(states)}])"
        results = ", ".join(["{}"] * len(states))
        self.control(f"{{}}, [{results}] = {call}", [*shapes, *map(self.shape, states)], [body], "foreach")

    def while_loop(self):
        if self.depth > 1:
            return
        state, shapes = self.pick(), []
        is_open_ended, turns = self.chance(0.3), self.choice([2, 3])

        def finish(arguments):
            new = self.next_state(arguments[0])
            output = "[]" if is_open_ended else f"[{self.loop_output(shapes)}]"
            return ["turn", *arguments], f"{output}, [turn + 1, {new}]"

        body = self.function("step", [(state, self.shape(state))], finish)
        test = "state.mean() < 0.137" if is_open_ended else f"turn < {turns}"
        call = f"F.contrib.while_loop(lambda turn, state: {test}, {body.name}, [F.zeros((1,)), {state}], 3)"
        text = f"{'_' if is_open_ended else '[{}]'}, [_, {{}}] = {call}"
        features = ("while_loop", *["open-ended loop"] * is_open_ended)
        is_padded = turns < 3 and not is_open_ended
        keeps_padding = is_padded and not self.symbolic and self.chance(0.4)
        output, *_ = self.control(
            text, [*shapes, self.shape(state)], [body], *features, *["padding"] * keeps_padding
        )
        if is_padded and not keeps_padding:
            self.visible.remove(output)
            self.let(f"F.slice_axis({output}, axis=0, begin=0, end=2).mean(axis=0)", shapes[0][1:], 2)

    def cond(self):
        if self.depth > 1:
            return
        tested, shapes = self.pick(), []

        def finish(arguments):
            result = self.pick(lambda shape: not shapes or shape == shapes[0])
            if result is None:
                zeros = f"F.zeros({shapes[0]})"
                result = self.let(f"F.broadcast_add({zeros}, {self.pick()}.mean())", shapes[0], 2)
            shapes.append(self.shape(result))
            return [], result

        branches = [self.function(stem, [], finish) for stem in ("then", "otherwise")]
        call = f"F.contrib.cond({tested}.mean() > 0.013, {branches[0].name}, {branches[1].name})"
        self.control(f"{{}} = {call}", shapes[:1], branches, "cond")
