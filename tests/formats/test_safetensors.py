import json

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import gluonjax as mx
from gluonjax import gluon, nd
from gluonjax.gluon import nn
from tests.support import assert_close, stack, weights


@pytest.mark.parametrize("name", ["a.safetensors", "A.SafeTensors"])
def test_arrays_keep_their_order_dtypes_and_values(tmp_path, name):
    arrays = {
        "z": nd.array([[1.5, -2]], dtype="bfloat16").T,
        "a": nd.arange(3, dtype="int64"),
        "e": nd.ones((4, 2))[1],
    }
    nd.save(tmp_path / name, arrays)
    for loaded in (nd.load(tmp_path / name), load_file(tmp_path / name)):
        assert {k: (v.dtype, np.asarray(v).tolist()) for k, v in loaded.items()} == {
            k: (v.dtype, v.asnumpy().tolist()) for k, v in arrays.items()
        }
    assert list(nd.load(tmp_path / name)) == ["z", "a", "e"]
    nd.save(tmp_path / name, [nd.full(1, at) for at in range(12)])
    assert [each.asscalar() for each in nd.load(tmp_path / name)] == list(range(12))
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_a_shared_parameter_is_written_once(tmp_path):
    def tied():
        first = nn.Dense(3, in_units=3)
        return stack(first, nn.Dense(3, in_units=3, params=first.params))

    net, other, apart, path = tied(), tied(), stack(nn.Dense(3), nn.Dense(3)), tmp_path / "net.safetensors"
    net.initialize()
    net.save_parameters(path)
    other.load_parameters(path), apart.load_parameters(path)
    assert sorted(load_file(path)) == ["0.bias", "0.weight"]
    assert_close([weights(other), weights(apart)], [weights(net), weights(net) * 2])


def test_a_row_sparse_parameter_is_written_whole(tmp_path):
    nets = [gluon.contrib.nn.SparseEmbedding(4, 2) for _ in range(2)]
    nets[0].initialize()
    nets[0].save_parameters(tmp_path / "table.safetensors")
    nets[1].load_parameters(tmp_path / "table.safetensors")
    assert_close(*(net.weight._mean() for net in nets))
    with pytest.raises(mx.MXNetError, match="has no csr arrays"):
        nd.save(tmp_path / "other.safetensors", [nd.eye(2).tostype("csr")])


def test_a_file_that_cannot_be_read_says_why(tmp_path):
    path = tmp_path / "a.safetensors"
    save_file({"a": np.ones(4, "float32")}, path, {"gluonjax": json.dumps({"names": {"b": "c"}})})
    whole = path.read_bytes()
    for data in (whole, whole[:-3], b"<html>"):
        path.write_bytes(data)
        with pytest.raises(mx.MXNetError, match=r"a\.safetensors.*damaged"):
            nd.load(path)
    (tmp_path / "a.params").write_bytes(whole)
    with pytest.raises(mx.MXNetError, match="but safetensors"):
        nd.load(tmp_path / "a.params")
