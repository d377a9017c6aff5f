"""Where the operators are found, against the list of MXNet's, and the functions that wrap them."""

import json

import numpy as np
import pytest

import gluonjax as mx
from gluonjax import nd, sym
from gluonjax._ops import OPERATORS
from gluonjax._ops.absent import ABSENT
from tests.ops.listing import ARRAYS_ONLY, mxnet_operators
from tests.support import assert_close


def place(name):
    """The submodule and the attribute that MXNet gives a name."""
    for space in ("contrib", "image", "linalg", "sparse"):
        if name.startswith(f"_{space}_"):
            return space, name.removeprefix(f"_{space}_")
    return "_internal" if name.startswith("_") else "op", name


def test_each_of_mxnets_operators_is_in_the_table_or_has_a_reason():
    assert {name for name in mxnet_operators() if name not in OPERATORS} == {*ABSENT, *ARRAYS_ONLY}


@pytest.mark.parametrize("F", [nd, sym], ids=["nd", "sym"])
def test_each_name_and_alias_is_a_real_attribute_where_mxnet_has_it(F):
    left_out = {*ABSENT, *(ARRAYS_ONLY if F is sym else ())}
    names = [name for real, names in mxnet_operators().items() if real not in left_out for name in names]
    places = [place(name) for name in names if not name.startswith("_np")]
    assert [(space, name) for space, name in places if name not in vars(getattr(F, space))] == []
    assert [name for space, name in places if space == "op" and name not in vars(F)] == []


def test_an_absent_operator_says_why():
    with pytest.raises(mx.MXNetError, match=r"_contrib_quantize_asym is not supported: .* 8-bit"):
        nd.contrib.quantize_asym(nd.ones(1))
    with pytest.raises(mx.MXNetError, match="rand_zipfian"):
        sym._internal._sample_unique_zipfian(range_max=3)
    graph = json.loads(sym.relu(sym.var("x")).tojson())
    graph["nodes"][1]["op"] = "_sg_mkldnn_selfatt_qk"
    with pytest.raises(mx.MXNetError, match=r"_sg_mkldnn_selfatt_qk \(of 8-bit"):
        sym.load_json(json.dumps(graph))
    assert "quantize_asym" not in vars(nd.contrib)


def test_nodes_have_mxnets_names():
    x = sym.var("x")
    nodes = [
        2**x,
        x**2,
        sym.linalg.syrk(x),
        sym.linalg_syrk(x),
        sym.contrib.box_nms(x),
        sym.image.to_tensor(x),
    ]
    names = ["_rpower_scalar0", "_powerscalar0", "syrk0", "linalg_syrk0", "box_nms0", "to_tensor0"]
    assert [each.name for each in nodes] == names


def test_functions_are_also_beside_their_class():
    assert nd.ndarray.zeros is nd.utils.zeros is nd.zeros
    assert sym.symbol.Variable is sym.var


def test_a_model_file_can_mark_a_node():
    node = sym.relu(sym.var("x"))
    node._set_attr(mirror_stage="True")
    assert node.attr("mirror_stage") == "True"


def test_functions_that_write_into_their_arguments():
    first, second, flag = nd.ones((2, 3)), nd.array([np.nan]), nd.ones(1)
    nd.all_finite(second, init_output=False, out=flag)
    nd.multi_all_finite(first, num_arrays=1, init_output=False, out=flag)
    assert flag.asscalar() == 0
    assert nd.reset_arrays(first, second, num_arrays=2) == []
    assert_close([first, second], [np.zeros((2, 3)), [0]])
    assert nd.onehot_encode(nd.array([2, 0]), first) is first
    assert_close(first, [[0, 0, 1], [1, 0, 0]])
    assert_close(sym.reset_arrays(sym.var("x"), num_arrays=1).eval(x=first), [np.zeros((2, 3))])


def test_histogram_takes_its_bins_in_three_ways():
    data = nd.array([1, 2, 2, 5])
    assert_close(nd.histogram(data, 2), [[3, 1], [1, 3, 5]])
    assert_close(nd.histogram(data, nd.array([0, 2, 4])), [[1, 2], [0, 2, 4]])
    assert_close(sym.histogram(sym.var("x"), 2, (0, 4)).eval(x=data), [[1, 2], [0, 2, 4]])


def test_tests_for_special_values():
    values = nd.array([1, np.nan, -np.inf])
    found = [function(values) for function in (nd.contrib.isfinite, nd.contrib.isnan, nd.contrib.isinf)]
    assert_close(found, list(np.eye(3)))


def test_zipfian_classes_come_as_often_as_is_expected():
    sampled, true_counts, sampled_counts = nd.contrib.rand_zipfian(nd.array([0, 3]), 4000, 5)
    expected = 4000 * np.diff(np.log(np.arange(1, 7))) / np.log(6)
    assert_close(np.bincount(sampled.asnumpy()), expected, rtol=0.15)
    assert_close([true_counts, sampled_counts], [expected[[0, 3]], expected[sampled.asnumpy()]])


def test_from_numpy_keeps_the_dtype_and_copies():
    source = np.arange(3, dtype="int64")
    array = nd.from_numpy(source)
    source[0] = 7
    assert (array.dtype, array.asnumpy().tolist()) == (np.int64, [0, 1, 2])


def test_adamw_on_symbols_takes_a_number_as_its_scale():
    update = sym.contrib.adamw_update(*map(sym.var, "wgmv"), 2, lr=1, eta=0.1, epsilon=0)
    executor = update.bind(
        mx.cpu(), {"w": nd.ones(1), "g": nd.ones(1)}, aux_states=[nd.zeros(1), nd.zeros(1)]
    )
    assert_close(executor.forward(), [[1 - 0.1 * 0.1 / 0.001**0.5]])
    assert_close(executor.aux_arrays, [[0.2], [0.004]])
