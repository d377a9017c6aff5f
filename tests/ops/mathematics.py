"""Rows for linear algebra, attention, densities, transforms and indices."""

import numpy as np

from tests.ops.rows import A, P, X, row


class Definite(X):
    """Random positive definite matrices."""

    def make(self, rng):
        factor = super().make(rng)
        return factor @ factor.swapaxes(-1, -2) + np.eye(self.shape[-1], dtype=self.dtype)

    def __repr__(self):
        return f"definite{super().__repr__()}"


class Lower(Definite):
    """Random lower triangles with a positive diagonal."""

    def make(self, rng):
        return np.tril(super().make(rng))

    def __repr__(self):
        return f"lower{super().__repr__()}"


# Linear algebra

row("_linalg_gemm2", X(2, 3, 2), X(2, 4, 3), transpose_a=True, transpose_b=True, alpha=2)
row("_linalg_gemm2", X(2, 3), X(2, 3), rejected=True)
row("_linalg_gemm", X(2, 2, 1, 3), X(3, 2, 1, 4), X(2, 2, 1, 4), alpha=2, beta=-3, axis=0)
row("_linalg_syrk", X(2, 3, 2), transpose=True, alpha=2)
for op in ("trmm", "trsm"):
    row(f"_linalg_{op}", Definite(2, 3, 3), X(2, 3, 2), alpha=2)
    row(f"_linalg_{op}", P(2, 2), X(3, 2), transpose=True, rightside=True, lower=False, gradient=None)
row("_linalg_potrf", Definite(2, 3, 3), gradient="recorded", train=True)
row("_linalg_potrf", [[4, 9], [1, 3]])
row("_linalg_potri", Lower(2, 3, 3), gradient="recorded", train=True)
row("_linalg_syevd", Definite(2, 3, 3), gradient="recorded", train=True)
row("_linalg_gelqf", X(2, 2, 3))
row("_linalg_inverse", Definite(2, 3, 3))
row("_linalg_det", X(2, 4, 4))
row("_linalg_slogdet", X(3, 3))
row("_linalg_sumlogdiag", P(3, 3))
row("_linalg_extractdiag", X(2, 3, 3), offset=-1)
row("_linalg_makediag", X(2, 2), offset=1)
row("_linalg_extracttrian", X(2, 4, 4), offset=1)
row("_linalg_extracttrian", X(3, 3), gradient=None)
row("_linalg_maketrian", X(2, 3), offset=-1, lower=False)
row("_linalg_maketrian", X(6), lower=False, gradient=None)
row("khatri_rao", X(2, 2), X(3, 2), X(2, 2))

# Attention

row("_contrib_div_sqrt_dim", X(2, 3))
row("_contrib_interleaved_matmul_selfatt_qk", X(3, 2, 12), heads=2)
row("_contrib_interleaved_matmul_selfatt_valatt", X(3, 2, 12), X(4, 3, 3), heads=2)
row("_contrib_interleaved_matmul_encdec_qk", X(2, 2, 4), X(3, 2, 8), heads=2)
row("_contrib_interleaved_matmul_encdec_valatt", X(3, 2, 8), X(4, 2, 3), heads=2)

# Densities

COUNTS = [[0, 1, 4], [2, 3, 0]]
for name, inputs in {
    "uniform": (P(2, 3), X(2, high=0), X(2, low=1, high=2)),
    "normal": (X(2, 3), X(2), P(2)),
    "gamma": (P(2, 3), P(2), P(2)),
    "exponential": (P(2, 3), P(2)),
    "poisson": (COUNTS, P(2)),
    "negative_binomial": (COUNTS, P(2), X(2, low=0.2, high=0.8)),
    "generalized_negative_binomial": (COUNTS, P(2), P(2)),
    "dirichlet": (X(2, 2, 3, low=0.1, high=0.5), P(2, 3)),
}.items():
    row(f"_random_pdf_{name}", *inputs, is_log=name in ("gamma", "dirichlet"))
row("_random_pdf_normal", X(3), X(3), P(3), is_log=True, gradient=None)
EVENTS = P(2, 4), A([[0, 1, 1, 0], [1, 0, 0, 0]], "int32"), [4, 2], [9, 5]
row("_contrib_hawkesll", P(2, 2), P(2), P(2), P(2, 2), *EVENTS)


# MXNet has these three for GPUs only.
def interleaved(spectrum):
    return np.stack([spectrum.real, spectrum.imag], -1).reshape(len(spectrum), -1).astype("float32")


row("_contrib_fft", X(2, 5), expect=lambda x: interleaved(np.fft.fft(x)))
row(
    "_contrib_ifft",
    X(2, 6),
    expect=lambda x: 3 * np.fft.ifft(x[:, ::2] + 1j * x[:, 1::2]).real.astype("float32"),
)
SKETCH = X(2, 3), [[1, 0, 1]], [[1, -1, -1]]
row("_contrib_count_sketch", *SKETCH, out_dim=2, expect=lambda x, h, s: np.c_[-x[:, 1], x[:, 0] - x[:, 2]])

# Indices

row("_ravel_multi_index", [[0, 2, 1], [3, 1, 0]], shape=(3, 4))
row("_unravel_index", A([11, 0, 5, 7], "int32"), shape=(-1, 2, 3))
row("_contrib_index_array", X(2, 3), gradient=None)
row("_contrib_index_array", X(2, 1, 3), axes=(-1, 0), gradient=None)
row("_contrib_index_copy", X(4, 2), [3, 0], X(2, 2))
row(
    "_scatter_set_nd", X(2, 2), X(2), [[0, 1], [1, 1]], shape=(2, 2), expect=lambda x, v, _: np.c_[x[:, 0], v]
)
row("fill_element_0index", X(2, 3), X(2), [2, 0])
row("_onehot_encode", [2, 0], X(2, 3))
row("_histogram", [[0, 0.5, 1, 2], [3, 4, -1, 2.9]], bin_cnt=3, range=(0, 3))
row("_histogram", X(20), [-0.8, 0, 0.1, 0.9])

# Checks, and gradients that are no derivative

row("all_finite", [1, float("inf")])
row(
    "_contrib_allclose",
    [1, float("nan"), 100],
    [1.05, float("nan"), 109],
    rtol=0.1,
    expect=lambda a, b: np.uint8([1]),
)
row(
    "_contrib_allclose",
    [1, float("nan")],
    [1, float("nan")],
    equal_nan=False,
    expect=lambda a, b: np.uint8([0]),
)
row("_set_value", src=2, shape=(2,), expect=lambda: np.float32([2, 2]))
row("_contrib_quadratic", X(3), a=2, b=-1, c=3)
BY_DESIGN = {"gradient": "recorded", "train": True}
for op in ("round_ste", "sign_ste"):
    row(f"_contrib_{op}", X(5, low=-3, high=3), **BY_DESIGN)
row("_contrib_gradientmultiplier", X(3), scalar=-0.5, **BY_DESIGN)
for linear in (False, True):
    row(
        "SVMOutput", X(2, 4), [3, 0], margin=0.4, regularization_coefficient=2, use_linear=linear, **BY_DESIGN
    )
row("IdentityAttachKLSparseReg", X(3, 2, low=0), [0.2, 0.4], penalty=0.5, momentum=0.7, **BY_DESIGN)
