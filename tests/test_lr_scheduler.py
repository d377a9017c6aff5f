import math

import pytest

from gluonjax import gluon, nd
from gluonjax.lr_scheduler import CosineScheduler, FactorScheduler, MultiFactorScheduler, PolyScheduler
from tests.support import train_step


@pytest.mark.parametrize(
    ("make", "rates"),
    [
        (lambda: FactorScheduler(2, 0.5, 0.2, 1, 2, 0.1), [0.1, 0.55, 1, 0.5, 0.5, 0.25, 0.25, 0.2, 0.2]),
        (lambda: MultiFactorScheduler([1, 4], 0.5, 1, 3, 0.1, "constant"), [0.1, 0.1, 0.1, 0.5, 0.5, 0.25]),
        (lambda: PolyScheduler(6, 1, 2, 0.2, 2), [0, 0.5, 1, 0.65, 0.4, 0.25, 0.2, 0.2]),
        (lambda: CosineScheduler(4, 1), [1, (2 + math.sqrt(2)) / 4, 0.5, (2 - math.sqrt(2)) / 4, 0, 0]),
        (lambda: CosineScheduler(2, 1, 0.1, warmup_steps=2), [0, 0.5, 0.1, 0.1]),
        (lambda: PolyScheduler(2, 1, warmup_steps=4), [0, 0.25, 0.5, 0.75, 1]),
    ],
)
def test_rates(make, rates):
    schedule = make()
    assert [schedule(update) for update in range(len(rates))] == pytest.approx(rates)


def test_a_schedule_catches_up_when_training_resumes():
    assert FactorScheduler(2, 0.5, base_lr=1)(7) == 0.125
    assert MultiFactorScheduler([2, 4, 9], 0.5, base_lr=1)(7) == 0.25


def test_a_trainer_follows_the_schedule_from_its_own_rate():
    weight = gluon.Parameter("weight", shape=(1,), init="zeros")
    weight.initialize()
    trainer = gluon.Trainer([weight], "sgd", {"learning_rate": 1, "lr_scheduler": FactorScheduler(1, 0.5)})
    for _ in range(3):
        train_step(trainer, lambda x: x * weight.data(), nd.ones(1))
    assert weight.data().asscalar() == -(1 + 0.5 + 0.25)


@pytest.mark.parametrize(
    ("make", "error", "named"),
    [
        (lambda: FactorScheduler(0), ValueError, "step"),
        (lambda: FactorScheduler(1, 2), ValueError, "factor"),
        (lambda: MultiFactorScheduler([]), AssertionError, "step"),
        (lambda: MultiFactorScheduler([3, 2]), ValueError, "increasing"),
        (lambda: PolyScheduler(0), ValueError, "max_update"),
        (lambda: CosineScheduler(5, warmup_steps=-1), ValueError, "warmup_steps"),
        (lambda: CosineScheduler(5, warmup_begin_lr=1), ValueError, "warmup_begin_lr"),
        (lambda: CosineScheduler(5, warmup_mode="cubic"), ValueError, "cubic"),
    ],
)
def test_bad_arguments_are_named(make, error, named):
    with pytest.raises(error, match=named):
        make()
