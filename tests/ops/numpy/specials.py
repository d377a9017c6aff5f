"""Expressions on NaN, infinities, signed zeros, whole numbers, and huge and tiny values.

The answer is NumPy's in float64, rounded. After `=>` is MXNet's rule, where it has one of its own.
"""

import numpy

from tests.ops.numpy.rows import for_each, parse

NAN, INF = numpy.nan, numpy.inf
LONG = 4100
"""XLA reduces 4,096 elements and more with other code."""
_rng = numpy.random.RandomState(2)
_SIZES = [0, INF, 1, 2, 3, 41, 0.5, 2.5, 20, 88.5, 100, 2**23 + 1, 2**31, 1e20, 3e38, 1e-8, 1e-20, 1e-30]
_SIZES += list(10 ** _rng.uniform(-4, 4, 3))
_VALUES = numpy.array([NAN, *_SIZES, *(-numpy.array(_SIZES))], "float32")
_PLANTED = [[], [NAN], [INF], [-INF], [INF, -INF], [NAN, INF], [0, INF], [0], [1e25]]


def _lines(length):
    """Whole numbers, with a few special values at a random place in each row. Their sums are exact."""
    lines = _rng.choice([1, 1, -1, 2 if length < 10 else 1], (len(_PLANTED), length)).astype("float32")
    for line, planted in zip(lines, _PLANTED, strict=True):
        line[_rng.choice(length, len(planted), replace=False)] = planted
    return lines


def _scaled(length):
    """Rows whose squares float32 cannot hold."""
    return (_rng.uniform(1, 2, (6, length)) * [[1e30], [-1e20], [1e18], [1e-30], [-1e-22], [0]]).astype(
        "float32"
    )


INPUTS = {
    "x": _VALUES,
    "col": _VALUES[:, None],
    "whole": numpy.arange(1, 201, dtype="float32"),
    "r": _lines(6),
    "R": _lines(LONG),
    "s": _scaled(6),
    "S": _scaled(LONG),
    "H": _rng.uniform(0.5, 1.5, (2, 5000)).astype("float16"),
    "big": _rng.uniform(200, 300, (2, 5000)).astype("float16"),
    "ids": numpy.zeros(5000, "int32"),
    "w": _rng.randint(-2, 3, (6, 4)).astype("float32"),
    "m": _rng.rand(len(_PLANTED), 6) < 0.5,
    "k": numpy.array([2, 0, 2, 5, 1, 1], "int32"),
    "q": numpy.array([[4, 1, 0.5], [1, 3, -1], [0.5, -1, 6]], "float32"),
}
_UNARY = """
    abs arccos arccosh arcsin arcsinh arctan arctanh cbrt ceil cos cosh degrees exp expm1 floor log log10
    log1p log2 negative radians reciprocal sin sinh sqrt square tan tanh trunc isfinite isinf isnan isneginf
    isposinf logical_not copy around
"""
_BINARY = {
    **dict.fromkeys(
        """add subtract multiply true_divide power arctan2 hypot maximum minimum equal not_equal greater
        greater_equal less less_equal logical_and logical_or logical_xor floor_divide fmod fmax fmin
        logaddexp""".split()  # noqa: SIM905
    ),
    "mod": "np.where({1} == 0, 0, np.mod({0}, {1}))",
    "copysign": "np.where(np.less({0}, 0) == np.less({1}, 0), 1, -1) * {0}",
    "ldexp": "{0} * np.float64(np.float32(np.exp2({1})))",
}


def _binary(*operands):
    return ";".join(
        f"np.{name}({lhs}, {rhs})" + (f" => {rule.format(lhs, rhs)}" if rule else "")
        for name, rule in _BINARY.items()
        for lhs, rhs in operands
    )


_TOTALS = "sum prod mean max min all any argmax argmin cumsum average"
GROUPS = {
    "unary": parse(
        for_each("np.{}(x)", _UNARY),
        """np.fix(x) => np.trunc(x); np.rint(x) => np.copysign(np.ceil(x - 0.5), x)
        np.sign(x) => np.sign(np.nan_to_num(x))
        np.nan_to_num(x) => np.nan_to_num(np.float32(x)); np.clip(x, -1, 2); np.clip(x, 0, None); -x
        npx.relu(x) => np.maximum(x, 0); npx.sigmoid(x) => 1 / (1 + np.exp(-x)); x.astype(bool)
        x.astype('float16')""",
    ),
    "binary": parse(_binary(("col", "x"))),
    "with a number": parse(
        _binary(("x", "0"), ("-2.5", "x")),
        for_each("np.{0}(x, np.inf); np.{0}(x, np.nan)", "multiply true_divide power maximum minimum less"),
        "x ** 0.5 => np.power(x, np.full(x.shape, 0.5)); x ** -1; x ** 2; x ** 3",
    ),
    "exact": parse(
        """np.log2(2 ** whole[:120]); np.log10(10 ** whole[:10]); np.cbrt(whole ** 3); np.sqrt(whole ** 2)
        np.hypot(3 * whole, 4 * whole); np.ldexp(whole, whole // 2) => whole * 2 ** (whole // 2)
        whole * 41 / 41; whole * 41 // 41; whole * 41 % 41; np.around(whole / 8, 1)
        np.linalg.norm(whole[:, None] * np.array([5, 12]), axis=1)
        np.percentile(whole[:101], whole[:100], interpolation='lower') => whole[1:101]
        np.percentile(whole, 50)""",
        for_each("np.{}(whole[:, None] * np.ones(41), 1)", "mean average var"),
    ),
    "reduction": parse(
        for_each("np.{0}(r, 1); np.{0}(R, 1); np.{0}(R.T, 0); np.{0}(R[1])", _TOTALS),
        for_each("np.{0}(r[:-1], 1); np.{0}(R[:-1], 1)", "std var"),
        for_each("np.{0}(H, 1)", "sum mean std var cumsum average"),
        for_each("np.{0}(big, 1)", "mean std average"),
        """np.sort(R); np.argsort(R) => np.argsort(R, kind='stable'); np.percentile(R, 50, 1)
        np.percentile(r[2], 90) => np.inf; np.percentile(r[3], 10) => -np.inf; np.average(big, 1, big)
        np.average(r, 1, abs(w[:, 0])); np.trace(r, -3); np.dot(H[0], H[1]); H @ H.T
        np.einsum('ij->i', H)""",
    ),
    "norm": parse(
        for_each("np.linalg.norm(R, {0}, 1); np.linalg.norm(S, {0}, 1)", "None 0 1 3 -1 np.inf -np.inf"),
        for_each("np.linalg.norm(s.reshape(6, 2, 3), {}, (1, 2))", "'fro' 'nuc' 1 2 -2 np.inf"),
        "np.linalg.norm(r, axis=1); np.linalg.norm(s[0]); np.linalg.norm(s[3]); np.linalg.norm(big)",
    ),
    "products": parse(
        """np.dot(r, w); r @ w; np.tensordot(r, w, 1); np.einsum('ij,jk', r, w); np.einsum('ii', r[:6])
        np.einsum('ii->i', r[:6]); np.dot(R, R[0]); np.inner(r, r[0]); np.outer(x, x); np.polyval(r[2], w)
        np.polyval(w[0], r[:-1])""",
    ),
    "moving": parse(
        """np.where(m, r, r[0]); np.where(x, 1, 0); np.where(m, r, np.inf); np.where(m, np.nan, r)
        np.tril(r); np.triu(r); np.diag(x); np.diag(r)
        np.diagflat(r[5]); np.diagonal(r); np.diff(r); np.ediff1d(x)
        np.take(r, k, 1); assigned(r, m, 0); assigned(r, m[:, 0], r[5]); np.delete(x, 1); np.roll(x, 1)
        np.delete(r, [0, 3], 1); np.insert(x, 1, np.inf); np.insert(x, at[1:3], np.nan); np.insert(x, k, r[5])
        np.repeat(x, 2); np.tile(x, 2); np.rot90(r); np.flip(r); np.full_like(r, np.nan); np.zeros_like(x)""",
        for_each("np.pad(r, ((0, 0), (1, 2)), '{}')", "constant edge reflect symmetric maximum minimum"),
    ),
    "selection": parse(
        "r[m]; np.unique(abs(x)); np.bincount(k, r[5]); np.bincount(ids, H[0]); np.nonzero(x)"
    ),
    "linalg": parse(
        for_each("np.linalg.{0}(q * 1e25); np.linalg.{0}(q * 1e-25)", "cholesky inv det slogdet pinv"),
        for_each("np.linalg.{}(q * 5e37)", "cholesky eigvalsh"),
        for_each("np.linalg.{}(q + np.triu(q * np.nan, 1))", "cholesky eigvalsh"),
        for_each("np.sort(np.linalg.eig(q * {0})[0]); np.sort(np.linalg.eigvals(q * {0}))", "1e25 1e-25"),
        """np.linalg.eigh(q * 1e-25) => eigh(q * 1e-25); np.linalg.svd(q * 1e25) => svd(q * 1e25)
        np.linalg.solve(q * 1e25, q[0] + 1); np.linalg.solve(q, r[:2, 3:].T); np.linalg.tensorinv(q * 1e25, 1)
        np.linalg.tensorsolve(q * 1e-25, q[0] + 1); np.linalg.pinv(q * 1e25, q[0, 2] / 100)""",
    ),
    "left to NumPy by MXNet": parse(
        for_each(
            "np.{}(R[:-1], 1)", "nanmax nanmin nansum nanmean nanprod nanvar nanargmax ptp median cumprod"
        ),
        for_each("np.{}(x)", "signbit modf frexp count_nonzero"),
        for_each("np.{}(col, x)", "heaviside isclose"),
        """np.searchsorted(np.sort(x), x); np.kron(r[:5, :3], w[:2]); np.cross(r[:, :3], r[0, 3:])
        np.nanmedian(r, 1); np.nancumsum(r[:-1], 1); np.convolve(r[2], w[0]); np.cov(r[:4])
        np.interp(x, whole[:6], w[:, 0]); np.nansum(H, 1); np.nanmean(big, 1); np.nancumsum(H, 1)""",
    ),
}
