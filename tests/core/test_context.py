import threading

import jax
import pytest

import gluonjax as mx
from gluonjax import autograd, nd
from tests.support import assert_close


@pytest.mark.parametrize("number", [1, 8, 15])
def test_every_cpu_id_works_and_gradients_come_home(number):
    x = nd.array([1, 2]) + 0
    x.attach_grad()
    with autograd.record():
        there = x.as_in_context(mx.cpu(number))
        y = there * there
    y.backward()
    assert (y.context, x.grad.context) == (mx.cpu(number), mx.cpu(0))
    assert_close(x.grad, [2, 4])


def test_cpu_contexts_mix_and_the_result_is_on_the_first():
    a, b = nd.ones(2, mx.cpu(1)) * 2, nd.ones(2) * 3
    a.attach_grad()
    b.attach_grad()
    with autograd.record():
        product = a * b
    product.backward()
    assert product.context == mx.cpu(1)
    assert_close([product, a.grad, b.grad * 1], [[6, 6], [3, 3], [2, 2]])


@pytest.mark.parametrize("absent", [mx.gpu(mx.num_gpus()), mx.tpu(mx.num_tpus())], ids=["gpu", "tpu"])
def test_an_absent_device_is_a_clear_error(absent):
    layer = mx.gluon.nn.Dense(1)
    for use in (nd.ones(1).as_in_context, lambda c: nd.zeros(1, c), lambda c: layer.initialize(ctx=c)):
        with pytest.raises(mx.MXNetError, match=rf"There is no {absent.device_type}\(.*use cpu\(\)"):
            use(absent)


def test_gpus_are_counted_as_jax_counts_them():
    assert mx.num_gpus() == sum(device.platform == "gpu" for device in jax.local_devices())


def test_the_default_context_nests_and_belongs_to_a_thread():
    seen = []
    with mx.cpu(1), mx.cpu(3):
        thread = threading.Thread(target=lambda: seen.append(mx.current_context()))
        thread.start()
        thread.join()
        assert nd.zeros(1).context == nd.random.uniform().context == mx.cpu(3)
    assert seen == [mx.cpu(0)] == [mx.current_context()]
