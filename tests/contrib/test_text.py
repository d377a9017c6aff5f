"""Files of words and their vectors. The recorded answers of MXNet cover the rest of `contrib.text`."""

import hashlib
import zipfile

import pytest

import gluonjax as mx
from gluonjax.contrib.text import embedding
from gluonjax.gluon.contrib.data import WikiText2


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Puts an archive of one file where downloads come from, and gives its hash."""
    monkeypatch.setenv("MXNET_GLUON_REPO", (tmp_path / "site").as_uri())

    def write(path, member, text):
        (archive := tmp_path / "site" / path).parent.mkdir(parents=True)
        with zipfile.ZipFile(archive, "w") as zipped:
            zipped.writestr(member, text)
        return hashlib.sha1(archive.read_bytes()).hexdigest()

    return write


def test_wikitext_is_cut_into_sequences_and_their_next_words(tmp_path, publish, monkeypatch):
    text = " b a \n\n b c b \n"
    sha1 = publish("gluon/dataset/wikitext-2/wikitext-2-v1.zip", "wikitext-2/wiki.valid.tokens", text)
    monkeypatch.setattr(WikiText2, "_archive_sha1", sha1)
    words = WikiText2(tmp_path / "data", "validation", seq_len=3)
    assert words.vocabulary.idx_to_token == ["<unk>", "<eos>", "b", "a", "c"]
    assert words.frequencies == {"a": 1, "b": 3, "c": 1}
    ((data, label),) = mx.gluon.data.DataLoader(words, 2)
    assert (data.asnumpy().tolist(), label.asnumpy().tolist()) == (
        [[2, 3, 1], [2, 4, 2]],
        [[3, 1, 2], [4, 2, 1]],
    )
    (tmp_path / "data" / "wiki.test.tokens").write_text("c z")
    assert WikiText2(tmp_path / "data", "test", words.vocabulary, 2)[0][0].asnumpy().tolist() == [4, 0]


def test_published_vectors_are_downloaded(tmp_path, publish, monkeypatch):
    sha1 = publish("gluon/embeddings/glove/glove.6B.zip", "glove.6B.50d.txt", "the 1 2\n")
    monkeypatch.setitem(embedding.GloVe.pretrained_file_name_sha1, "glove.6B.50d.txt", ("glove.6B.zip", sha1))
    glove = embedding.create("glove", pretrained_file_name="glove.6B.50d.txt", embedding_root=tmp_path)
    assert glove.idx_to_vec.asnumpy().tolist() == [[0, 0], [1, 2]]


def load(tmp_path, text, **options):
    (tmp_path / "vectors.txt").write_bytes(text.encode())
    return embedding.CustomEmbedding(tmp_path / "vectors.txt", **options)


@pytest.mark.parametrize("text", ["# 1 2\nb 3 4", "\ufeff2 2\r\n# 1 2 \r\n\r\nb 3 4\r\n"])
def test_reserved_tokens_keep_every_row_with_its_token(tmp_path, text):
    vectors = load(tmp_path, text, reserved_tokens=["<pad>"])
    assert vectors.get_vecs_by_tokens(["<pad>", "#", "b"]).asnumpy().tolist() == [[0, 0], [1, 2], [3, 4]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,1,2", "line 1 has no ' '"),
        ("a 1 2\nb 3", "line 2 has 1 number"),
        ("a 1,5 2", "line 1 must be"),
        ("", "no vectors"),
    ],
)
def test_a_bad_line_is_named(tmp_path, text, message):
    with pytest.raises(mx.MXNetError, match=message):
        load(tmp_path, text)
