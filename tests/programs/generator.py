"""Random programs, each from a seed.

Shapes come from a small set, since each eager operator compiles once for each. Values stay near 1, and
kinks lie away from the numbers that programs assign, so that rounding decides nothing.
"""

import math

import numpy as np

from tests.programs.control_flow import ControlFlow
from tests.programs.program import Program, Statement, Value, pruned, reads
from tests.programs.scope import IMAGE, LARGEST, MATRIX, SEQUENCE, SHAPES, TABLE, broadcast

# Those of the first two are contiguous, and so give views.
ROW_KEYS = ["0", "1", "-1", "1:", ":2", "1:2", "2:5"]
INNER_KEYS = ["1, 1:2", "0, 1", "2, :"]
STRIDED_KEYS = [":, 1:2", "::2", ":, 0", "::-1", ":, -1:", "1:, 1"]
OPERATORS = {"+": "add", "-": "sub", "*": "mul"}
OPTIMIZERS = [
    ("sgd", {"momentum": 0.5, "wd": 0.1}),
    ("sgd", {"momentum": 0.5, "wd": 0.1, "lazy_update": False}),
    ("adam", {"epsilon": 0.1}),  # a small epsilon would make a whole step of a gradient that is rounding
    ("adagrad", {"eps": 0.1}),
]
IMAGE_LAYERS = [
    ("convolution", "Conv2D(2, 3, padding=1, in_channels=2, prefix='{}_')", 1),
    ("convolution", "Conv2D(2, 1, in_channels=2, use_bias=False, prefix='{}_')", 1),
    ("convolution", "Conv2D(2, 3, padding=1, groups=2, in_channels=2, prefix='{}_')", 1),
    ("convolution", "Conv2D(2, 3, strides=2, padding=1, in_channels=2, activation='tanh', prefix='{}_')", 2),
    ("pooling", "MaxPool2D(2, prefix='{}_')", 2),
    ("pooling", "AvgPool2D(3, 1, 1, prefix='{}_')", 1),
    ("pooling", "GlobalAvgPool2D(prefix='{}_')", 4),
]


def indexed(shape, key):
    """The shape of `x[key]`, and whether that is a view. A key that does not fit gives no shape."""
    items = [
        slice(*(int(bound) if bound else None for bound in item.split(":"))) if ":" in item else int(item)
        for item in key.split(", ")
    ]
    try:
        part = np.empty(shape)[(*items, ...)]
    except IndexError:
        return None, False
    return (part.shape or (1,)) if part.size else None, part.flags.c_contiguous


class Generator(ControlFlow):
    def __init__(self, seed):
        super().__init__(seed)
        self.favoured_in_bodies = (self.lookup, self.dense, self.batch_norm)
        self.symbolic = self.chance(0.35)
        """Whether to keep to what MXNet's Symbols can do, so that MXNet hybridizes the program too."""
        self.rules = {self.unary: 2, self.binary: 4, self.reduction: 1.5, self.reshape: 1.5, self.rows: 2}
        # Each program has only some of the themes, and so has more of each.
        themes = [
            {self.dense: 3, self.batch_norm: 1.5, self.parameter: 1},
            {self.image_layer: 4, self.batch_norm: 1.5, self.dense: 1},
            {self.lookup: 4, self.whole_table: 0.7},
            {self.foreach: 1.5, self.while_loop: 1.2, self.cond: 1.2},
            {self.stop_gradient: 1.5, self.parameter: 1},
        ]
        for theme, share in zip(themes, (0.5, 0.25, 0.45, 0.5, 0.35), strict=True):
            self.rules |= theme if self.chance(share) else {}
        if not self.symbolic and self.chance(0.75):
            self.rules |= {self.update: 2, self.assignment: 2, self.aliased_write: 4}

    # Arithmetic

    def unary(self):
        x = self.pick()
        forms = [
            "F.tanh({})",
            "F.sin({})",
            "F.relu({} - 0.137)",
            "{} * 0.5",
            "0.25 - {}",
            "-{}",
            "F.identity({})",
        ]
        form = self.choice(forms + ["{}.copy()"] * (not self.symbolic))
        self.let(form.format(x), self.shape(x), self.bound(x), *["array syntax"] * ("copy" in form))

    def binary(self, x=None):
        x = x or self.pick()
        y = self.pick(lambda shape: broadcast(shape, self.shape(x)) in SHAPES)
        sign, same = self.choice(OPERATORS), self.shape(x) == self.shape(y)
        bound = self.bound(x) * self.bound(y) if sign == "*" else self.bound(x) + self.bound(y)
        text, features = f"{x} {sign} {y}", () if same else ("broadcasting", "array syntax")
        if self.symbolic and not same:
            text, features = f"F.broadcast_{OPERATORS[sign]}({x}, {y})", ("broadcasting",)
        self.let(text, broadcast(self.shape(x), self.shape(y)), bound, *features)

    def reduction(self):
        x, kind = self.pick(), self.choice(["sum", "mean", "mean", "max"])
        axis, keep = self.choice([None, *range(len(self.shape(x)))]), self.chance(0.5)
        keep &= axis is not None
        shape = np.empty(self.shape(x)).sum(axis, keepdims=keep).shape or (1,)
        terms = math.prod(self.shape(x)) / math.prod(shape) if kind == "sum" else 1
        arguments = "" if axis is None else f"axis={axis}" + ", keepdims=True" * keep
        self.let(f"{x}.{kind}({arguments})", shape, self.bound(x) * terms**0.5, "reduction")

    def stop_gradient(self):
        x = self.pick()
        if self.symbolic or self.chance(0.4):
            self.let(f"F.BlockGrad({x})", self.shape(x), self.bound(x), "BlockGrad")
        else:
            self.detach(x)

    def detach(self, x):
        self.let(f"{x}.detach()", self.shape(x), 1, "detach", "array syntax", view_of=x)

    # Views and writes

    def reshape(self, x=None):
        x = x or self.pick()
        shape = self.shape(x)
        if self.chance(0.3):
            axis, is_view = self.random.randrange(len(shape) + 1), not self.symbolic and self.chance(0.6)
            text = f"{x}.expand_dims({axis}, inplace=True)" if is_view else f"F.expand_dims({x}, {axis})"
            features = ("view", "array syntax") * is_view
            grown = (*shape[:axis], 1, *shape[axis:])
            self.let(text, grown, self.bound(x), *features, view_of=x if is_view else None)
        elif len(shape) == 2 and self.chance(0.2):
            self.let(f"F.transpose({x})", shape[::-1], self.bound(x))
        else:
            new = self.choice(each for each in SHAPES if math.prod(each) == math.prod(shape))
            self.let(f"{x}.reshape({(-1, *new[1:]) if self.chance(0.5) else new})", new, 1, "view", view_of=x)

    def rows(self, x=None):
        x = x or self.pick()
        if self.symbolic:
            axis = self.random.randrange(len(self.shape(x)))
            size = self.shape(x)[axis]
            begin = self.random.randrange(size)
            end = self.random.randint(begin + 1, size)
            shape = (*self.shape(x)[:axis], end - begin, *self.shape(x)[axis + 1 :])
            self.let(f"F.slice_axis({x}, axis={axis}, begin={begin}, end={end})", shape, self.bound(x))
            return
        key = self.choice(ROW_KEYS * 2 + INNER_KEYS + STRIDED_KEYS)
        shape, is_view = indexed(self.shape(x), key)
        features = ("array syntax", *["view"] * is_view)
        self.let(f"{x}[{key}]", shape, self.bound(x), *features, view_of=x if is_view else None)

    def write(self, target, text, bound, *features):
        root = self.values[target].root
        if bound > LARGEST:
            return
        self.bounds[root] = max(self.bounds[root], bound)
        has_views = len(self.aliases(target)) > 1
        features += ("write", "array syntax", *["outer write"] * (root not in self.writable))
        features += ("write through a view",) if target != root else ("write to a viewed base",) * has_views
        if self.chance(0.1):
            text, features = f"with autograd.pause(): {text}", (*features, "paused write")
        self.body.append(Statement(text, (), features, root))

    def aliases(self, x):
        return [name for name in self.visible if self.values[name].root == self.values[x].root]

    def aliased_write(self):
        """Make views, write to one of the handles on a storage, and read another."""
        if (x := self.pick(among=self.writable)) is None:
            return
        for _ in range(self.random.randint(1, 2)):
            self.choice([self.reshape, self.reshape, self.rows, self.rows, self.detach])(
                self.choice(self.aliases(x))
            )
        for _ in range(self.random.randint(1, 2)):
            target = self.choice(self.aliases(x))
            self.choice([self.update, self.assignment])(target)
        self.binary(self.choice([name for name in self.aliases(x) if name != target] or [x]))

    def target(self):
        return self.pick(among=self.outer_writable if self.depth == 1 and self.chance(0.2) else self.writable)

    def operand(self, shape, target):
        """A number, or an array that broadcasts to `shape`, and its bound."""
        name = self.pick(lambda each: broadcast(each, shape) == shape)
        if name is None or self.chance(0.3):
            return self.choice(["0.5", "-0.75"]), 1, ()
        overlaps = self.values[name].root == self.values[target].root and name != target
        return name, self.bound(name), ("overlapping write",) * overlaps

    def update(self, x=None):
        if (x := x or self.target()) is None:
            return
        key = self.choice(ROW_KEYS + STRIDED_KEYS) if self.chance(0.3) else None
        shape = self.shape(x) if key is None else indexed(self.shape(x), key)[0]
        if shape in SHAPES:
            sign, (value, bound, features) = self.choice(OPERATORS), self.operand(shape, x)
            bound = bound * self.bound(x) if sign == "*" else bound + self.bound(x)
            if key is not None and value == x:
                features = ("overlapping write",)
            # In a function, `x += y` would make an outer `x` local.
            if key is None and self.values[x].root not in self.writable:
                key = ":"
            self.write(x, f"{x}{'' if key is None else f'[{key}]'} {sign}= {value}", bound, *features)

    def assignment(self, x=None):
        if (x := x or self.target()) is None:
            return
        key = self.choice([":", *ROW_KEYS, *INNER_KEYS, *STRIDED_KEYS])
        shape, features = indexed(self.shape(x), key)[0], ()
        if self.shape(x)[0] == 3 and self.chance(0.06):
            key, shape, features = "[2, 0]", (2, *self.shape(x)[1:]), ("index array write",)
        if shape is not None:
            value, bound, overlap = self.operand(shape, x)
            features += ("overwrite",) * (math.prod(shape) == math.prod(self.shape(x)))
            overlap = overlap or ("overlapping write",) * (value == x)
            self.write(x, f"{x}[{key}] = {value}", bound, "assignment", *features, *overlap)

    # Layers and parameters

    def parameter(self):
        shape = self.choice([MATRIX, (4,), (1,)])
        name = self.declare("w", shape)
        self.members[name] = f"self.params.get('{name}', shape={shape})"
        self.binary(name)

    def dense(self):
        x = self.pick(lambda shape: len(shape) > 1)
        shape, flatten = self.shape(x), self.shape(x)[-1] != 4 or self.chance(0.3)
        width = math.prod(shape[1:]) if flatten else 4
        options = "" if flatten or len(shape) == 2 else "flatten=False, "
        result = (shape[0], 4) if flatten else shape
        if result in SHAPES:
            layer, features = self.member("dense", f"Dense(4, in_units={width}, {options}prefix='{{}}_')")
            self.let(f"self.{layer}({x})", result, self.bound(x) + 1, "dense", *features)

    def batch_norm(self):
        if x := self.pick(lambda shape: len(shape) > 1 and shape[0] > 1):
            # With a large epsilon, a channel that is constant does not magnify rounding.
            text = f"BatchNorm(momentum=0.5, epsilon=0.25, in_channels={self.shape(x)[1]}, prefix='{{}}_')"
            layer, features = self.member("norm", text)
            self.let(f"self.{layer}({x})", self.shape(x), self.bound(x) + 1, "batch norm", *features)

    def image_layer(self):
        if x := self.pick(lambda shape: shape == IMAGE):
            kind, text, stride = self.choice(IMAGE_LAYERS)
            layer, features = self.member(kind, text)
            self.let(
                f"self.{layer}({x})", (3, 2, 4 // stride, 4 // stride), self.bound(x) + 1, kind, *features
            )

    def table(self):
        """An Embedding, and the name by which `hybrid_forward` gets its weight."""
        layer, _ = self.member("embed", "Embedding(6, 4, sparse_grad=True, prefix='{}_')", reuse=0.8)
        name = layer.replace("embed", "table")
        self.members[name], self.values[name], self.bounds[name] = (
            f"self.{layer}.weight",
            Value(TABLE, name),
            1,
        )
        return layer, name

    def lookup(self, ids=None):
        ids, (layer, table) = ids or self.pick(is_ids=True), self.table()
        text, features = f"self.{layer}({ids})", ("lookup",)
        if self.chance(0.25):
            text = f"F.Embedding({ids}, {table}, input_dim=6, output_dim=4, sparse_grad=True)"
        self.let(text, (*self.shape(ids), 4), 1, *features)

    def whole_table(self):
        x, (_, table) = self.pick(lambda shape: shape == MATRIX), self.table()
        if self.chance(0.5):
            self.let(f"F.dot(F.dot({x}, {table}, transpose_b=True), {table})", MATRIX, 7, "whole table")
        else:
            self.let(f"F.slice_axis({table}, axis=0, begin=1, end=4)", MATRIX, 1, "whole table")


def generate(seed):
    maker = Generator(seed)
    shapes = [MATRIX, maker.choice([MATRIX, SEQUENCE, (4,), (3, 1), (1,)])]
    shapes += [IMAGE] * (maker.image_layer in maker.rules)
    ids = [
        maker.declare("ids", shape, is_ids=True) for shape in [(3,), (3, 2)] if maker.lookup in maker.rules
    ]
    inputs = [maker.declare("x", shape) for shape in shapes]
    constant = [name for name in inputs if maker.chance(0.12)]
    maker.writable.update(name for name in constant if maker.chance(0.7))
    maker.fill(maker.random.randint(5, 11))

    used = set().union(*(reads(statement) for statement in maker.body if statement.makes))
    outputs = [name for name in maker.visible if name.startswith("v") and name not in used][-5:]
    outputs.append(maker.pick())
    if maker.chance(0.8):
        outputs = list(dict.fromkeys(outputs))
    if maker.chance(0.15):
        outputs.append(maker.choice(name for name in maker.visible if name[0] in "xw"))
    optimizer, grad_req = maker.choice(OPTIMIZERS), "add" if maker.chance(0.2) else "write"
    arguments = (*inputs, *ids), (*constant, *ids)
    body = tuple(maker.body)
    return pruned(
        Program(seed, *arguments, maker.members, body, tuple(outputs), maker.values, optimizer, grad_req, 3)
    )
