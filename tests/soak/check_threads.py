"""Eight threads on one net: many first calls, many later ones, and caches that are too small."""

from gluonjax._execution import tiers
from tests.soak import threads


def test_first_calls():
    assert [threads.call_a_new_net(calls=2, shapes=2) for _ in range(20)] == [1] * 20


def test_later_calls():
    assert threads.call_a_new_net(calls=1000, shapes=3) == 1
    threads.draw_dropout_masks(calls=1000)


def test_calls_whose_executables_keep_being_evicted(monkeypatch):
    monkeypatch.setattr(tiers, "KERNELS_PER_PROGRAM", 2)
    assert threads.call_a_new_net(calls=10, shapes=4) == 1


def test_reading_beside_training():
    threads.read_while_one_trains(steps=2000)
