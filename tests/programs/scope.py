"""What the generator's rules build on: the variables in reach, their shapes and their sizes."""

import random

import numpy as np

from tests.programs.program import Statement, Value

MATRIX, IMAGE, TABLE, SEQUENCE = (3, 4), (3, 2, 4, 4), (6, 4), (3, 2, 4)
SHAPES = [MATRIX, SEQUENCE, IMAGE, TABLE, (1,), (4,), (12,), (1, 4), (2, 4), (3, 1), (4, 3), (3, 1, 4)]
SHAPES += [(3, 2, 2, 2), (3, 2, 1, 1)]
LARGEST = 6
"""A value that may be larger than this goes through tanh."""


def broadcast(a, b):
    try:
        return np.broadcast_shapes(a, b)
    except ValueError:
        return None


class Scope:
    """A rule is a method that adds statements to `body`, or nothing if no operand fits."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.values, self.members, self.bounds = {}, {}, {}
        self.body, self.visible, self.writable, self.outer_writable = [], [], set(), set()
        self.count = self.depth = 0
        self.rules, self.favoured_in_bodies = {}, ()

    def chance(self, share):
        return self.random.random() < share

    def choice(self, options):
        return self.random.choice(list(options))

    def name(self, stem):
        self.count += 1
        return f"{stem}{self.count}"

    def declare(self, stem, shape, bound=1, root=None, is_ids=False):
        name = self.name(stem)
        self.values[name] = Value(tuple(shape), root or name, is_ids)
        self.bounds.setdefault(root or name, bound)
        self.visible.append(name)
        return name

    def shape(self, name):
        return self.values[name].shape

    def bound(self, name):
        return self.bounds[self.values[name].root]

    def pick(self, fits=lambda shape: True, is_ids=False, among=None):
        """A visible variable, more often a recent one."""
        names = [
            name
            for name in self.visible
            if self.values[name].is_ids == is_ids
            and fits(self.shape(name))
            and (among is None or self.values[name].root in among)
        ]
        return self.random.choices(names, [1.5**at for at in range(len(names))])[0] if names else None

    def let(self, text, shape, bound, *features, view_of=None):
        if shape not in SHAPES:
            return None
        if bound > LARGEST and view_of is None:
            text, bound = f"F.tanh({text})", 1
        name = self.declare("v", shape, bound, view_of and self.values[view_of].root)
        self.writable.add(name)
        self.body.append(Statement(f"{name} = {text}", (name,), features))
        return name

    def member(self, stem, text, reuse=0.5):
        """A layer: a new one, an earlier one, or a new one with an earlier one's parameters."""
        alike = [name for name, made in self.members.items() if made == "nn." + text.format(name)]
        if alike and self.chance(reuse):
            earlier = self.choice(alike)
            if stem not in ("dense", "convolution") or self.chance(0.5):
                return earlier, ("shared parameters",) * (stem != "pooling")
            text, features = (
                text.replace("prefix=", f"params=self.{earlier}.params, prefix="),
                ("shared parameters",),
            )
        else:
            features = ()
        name = self.name(stem)
        self.members[name] = "nn." + text.format(name)
        return name, features

    def fill(self, count):
        goal = len(self.body) + count
        while len(self.body) < goal:
            favoured = self.favoured_in_bodies if self.depth else ()
            weights = [weight * (3 if rule in favoured else 1) for rule, weight in self.rules.items()]
            self.random.choices(list(self.rules), weights)[0]()
