"""The routes of operators that would be traced for each shape, against the operators' own functions."""

import itertools

import jax
import numpy as np
import pytest

from tests.execution.numpy.test_routes import SPECIALS, Case, assert_agree, each_of


@each_of(
    [
        Case("_contrib_AdaptiveAvgPooling2D", (2, 3, 7, 10), output_size=(3, 4)),
        Case("_contrib_AdaptiveAvgPooling2D", (1, 2, 2, 6), output_size=(5, 2)),
        Case("_contrib_AdaptiveAvgPooling2D", (2, 1, 4, 5)),
        Case("add_n", *[(3, 4)] * 2),
        Case("add_n", *[(5,)] * 7),
    ]
)
def test_a_route_equals_its_operator(case, rng):
    reference, (values, heads) = case.reference(), case.draw(rng, "float32")
    assert_agree(case.run(values, heads), reference(values, heads))
    for special, spoiled in itertools.product(SPECIALS, (0, len(values))):
        arrays = [each.copy() for each in values + heads]
        arrays[spoiled].flat[rng.randint(arrays[spoiled].size, size=2)] = special
        assert_agree(case.run(arrays[:-1], arrays[-1:]), reference(arrays[:-1], arrays[-1:]))


@pytest.mark.parametrize(("blank", "with_lengths"), [("first", False), ("last", False), ("last", True)])
def test_ctc_equals_its_operator(rng, blank, with_lengths):
    """Labels are empty, repeat, are no class or do not fit, and classes are ruled out."""
    steps, batch, classes, longest = 6, 60, 4, 4
    shapes = [(steps, batch, classes), (batch, longest), *[(batch,)] * 2 * with_lengths]
    case = Case(
        "CTCLoss", *shapes, blank_label=blank, use_data_lengths=with_lengths, use_label_lengths=with_lengths
    )
    reference = case.reference()
    for special in (0, -np.inf, np.inf, np.nan):
        values = [3 * rng.standard_normal(shapes[0]), rng.randint(-1, classes + 1, shapes[1])]
        values += [rng.randint(0, limit + 2, batch) for limit in (steps, longest)] * with_lengths
        values[0].flat[rng.randint(values[0].size, size=40)] = special
        with jax.enable_x64():
            values, heads = [each.astype("float64") for each in values], [rng.standard_normal(batch)]
            (found, gradients), (wanted, slopes) = case.run(values, heads), reference(values, heads)
        for one, other in zip(found + gradients, wanted + slopes, strict=True):
            np.testing.assert_allclose(one, other, 1e-9, 1e-9)
