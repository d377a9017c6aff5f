import pytest

import gluonjax as mx


@pytest.fixture
def shapes():
    class Shape:
        def __init__(self, size=1):
            self.size = size

    class Square(Shape):
        pass

    mx.registry.get_register_func(Shape, "shape")(Square)
    mx.registry.get_alias_func(Shape, "shape")("Box")(Square)
    return Shape, Square, mx.registry.get_create_func(Shape, "shape")


def test_every_spelling_makes_an_instance(shapes):
    base, square, create = shapes
    made = [
        create("square", 2),
        create(shape="BOX", size=2),
        create({"shape": "box", "size": 2}),
        create('{"shape": "box", "size": 2}'),
        create('["box", {"size": 2}]'),
    ]
    assert [(type(each), each.size) for each in made] == [(square, 2)] * 5
    assert create(made[0]) is made[0]
    assert mx.registry.get_registry(base) == {"square": square, "box": square}


def test_mistakes_are_named(shapes):
    base, square, create = shapes
    register = mx.registry.get_register_func(base, "shape")
    with pytest.raises(AssertionError, match="Choose from: box, square"):
        create("circle")
    with pytest.raises(AssertionError, match="already made"):
        create(square(), 2)
    with pytest.raises(AssertionError, match="no subclass of Shape"):
        register(int)
    with pytest.warns(UserWarning, match="'box' was"):
        register(square, "box")


def test_the_built_in_registries_are_the_same_ones():
    assert mx.registry.get_registry(mx.init.Initializer)["xavier"] is mx.init.Xavier
    assert mx.registry.get_registry(mx.metric.EvalMetric)["ce"] is mx.metric.CrossEntropy
