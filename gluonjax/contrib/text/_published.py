"""The published files of vectors, and the archive that holds each."""

from importlib import resources

Archive = tuple[str, str]
"""A name and a SHA-1 hash."""

_GLOVE_ARCHIVES = [
    ("42B", [300], "glove.42B.300d.zip", "f8e722b39578f776927465b71b231bae2ae8776a"),
    ("6B", [50, 100, 200, 300], "glove.6B.zip", "b64e54f1877d2f735bdd000c1d7d771e25c7dfdc"),
    ("840B", [300], "glove.840B.300d.zip", "8084fbacc2dee3b1fd1ca4cc534cbfff3519ed0d"),
    ("twitter.27B", [25, 50, 100, 200], "glove.twitter.27B.zip", "dce69c404025a8312c323197347695e81fd529fc"),
]
GLOVE: dict[str, Archive] = {
    f"glove.{corpus}.{width}d.txt": (archive, sha1)
    for corpus, widths, archive, sha1 in _GLOVE_ARCHIVES
    for width in widths
}

_FAST_TEXT_ARCHIVES = resources.files(__package__).joinpath("fasttext-archives.txt").read_text("ascii")
FAST_TEXT: dict[str, Archive] = {
    archive.removesuffix(".zip") + ".vec": (archive, sha1)
    for archive, sha1 in map(str.split, _FAST_TEXT_ARCHIVES.splitlines())
}
