"""Factorizations and solvers.

Where the result is a matter of convention, such as the sign of an eigenvector, these call the routine
that JAX calls, from SciPy's LAPACK and in the same precision.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from gluonjax._execution.numpy.primitives.optional import scipy_module
from gluonjax._execution.numpy.primitives.table import Equation, Plan, primitive
from gluonjax._execution.numpy.primitives.values import Function
from gluonjax._execution.numpy.work import Work

_WITH_SEVERAL_RESULTS = ("eig", "eigh", "lu", "qr", "svd")


def _work(equation: Equation, steps: float) -> Work:
    """`steps` is about how many products of two such matrices take as long."""
    *batch, rows, columns = equation.inputs[0].shape
    size = max(each.size for each in (*equation.inputs, *equation.outputs))
    return Work(3 + 10 * math.prod(batch), 10 * steps * size, 2 * steps * size * min(rows, columns), loops=1)


def _factorization(name: str, steps: float) -> Callable[[Plan], Plan]:
    """Enter a rule that is written for one matrix. Its function gives a sequence, or None if it failed."""

    def plan(rule: Plan, equation: Equation) -> Function | None:
        outputs, batch = equation.outputs, equation.inputs[0].shape[:-2]
        if equation.inputs[0].dtype.char not in "fdFD" or not all(each.size for each in equation.inputs):
            return None
        if (factorize := rule(equation)) is None:
            return None

        def each_matrix(*operands: Any) -> Any:
            results = [np.empty(*form) for form in outputs]
            for at in np.ndindex(batch) if batch else [()]:
                found = factorize(*[x[at] for x in operands]) or [_nan(each.dtype) for each in results]
                for result, value in zip(results, found, strict=True):
                    result[at] = value
            return results if name in _WITH_SEVERAL_RESULTS else results[0]

        return each_matrix

    return lambda rule: primitive(name, cost=partial(_work, steps=steps), fresh=True)(partial(plan, rule))


def _nan(dtype: np.dtype) -> complex:
    return complex(np.nan, np.nan) if dtype.kind == "c" else np.nan


def _lapack(name: str, equation: Equation) -> Function:
    return scipy_module("linalg").get_lapack_funcs(name, dtype=equation.inputs[0].dtype)


@_factorization("cholesky", steps=1)
def _cholesky(equation: Equation) -> Function:
    def cholesky(matrix: Any) -> Any:
        try:
            return [np.linalg.cholesky(matrix)]
        except np.linalg.LinAlgError:
            return None

    return cholesky


@_factorization("qr", steps=8)
def _qr(equation: Equation) -> Function | None:
    if equation.params["pivoting"]:
        return None
    return partial(np.linalg.qr, mode="complete" if equation.params["full_matrices"] else "reduced")


def _permutation(pivots: Any, size: int) -> list[int]:
    order = list(range(size))
    for row, other in enumerate(pivots.tolist()):
        order[row], order[other] = order[other], order[row]
    return order


@_factorization("lu", steps=2)
def _lu(equation: Equation) -> Function:
    getrf = _lapack("getrf", equation)

    def lu(matrix: Any) -> Any:
        factors, pivots, _ = getrf(matrix)
        return factors, pivots, _permutation(pivots, len(matrix))

    return lu


@primitive("lu_pivots_to_permutation", cost=300, fresh=True)
def _pivots_to_permutation(equation: Equation) -> Function:
    shape, dtype = equation.outputs[0]
    return lambda pivots: np.array(
        [_permutation(pivots[at], shape[-1]) for at in np.ndindex(shape[:-1])], dtype
    ).reshape(shape)


@_factorization("triangular_solve", steps=1)
def _triangular_solve(equation: Equation) -> Function:
    trsm, params = (
        scipy_module("linalg").get_blas_funcs("trsm", dtype=equation.inputs[0].dtype),
        equation.params,
    )
    options = {
        "side": not params["left_side"],
        "lower": params["lower"],
        "trans_a": params["transpose_a"],
        "diag": params["unit_diagonal"],
    }
    return lambda a, b: [trsm(1, a.conj() if params["conjugate_a"] else a, b, **options)]


def _is_subset(equation: Equation) -> bool:
    return equation.params["subset_by_index"] not in (None, (0, min(equation.inputs[0].shape[-2:])))


@_factorization("eigh", steps=15)
def _eigh(equation: Equation) -> Function | None:
    if _is_subset(equation) or equation.params.get("algorithm") is not None:
        return None
    solve = _lapack("heevd" if equation.inputs[0].dtype.kind == "c" else "syevd", equation)

    def eigh(matrix: Any) -> Any:
        values, vectors, failure = solve(matrix, lower=equation.params["lower"])
        return None if failure else (vectors, values)

    return eigh


@_factorization("svd", steps=30)
def _svd(equation: Equation) -> Function | None:
    algorithm = equation.params.get("algorithm")
    if _is_subset(equation) or (algorithm is not None and algorithm.name != "DEFAULT"):
        return None
    options = {name: equation.params[name] for name in ("compute_uv", "full_matrices")}
    gesdd = _lapack("gesdd", equation)
    wanted, _ = _lapack("gesdd_lwork", equation)(*equation.inputs[0].shape[-2:], **options)
    workspace = math.ceil(wanted.real * 1.001)  # A large count was rounded to a float.

    def svd(matrix: Any) -> Any:
        if not np.isfinite(matrix).all():
            return None  # LAPACK might never return.
        left, values, right, failure = gesdd(matrix, lwork=workspace, **options)
        return None if failure else (values, left, right)[: len(equation.outputs)]

    return svd


@_factorization("eig", steps=100)
def _eig(equation: Equation) -> Function:
    sides = {side: equation.params[f"compute_{side}_eigenvectors"] for side in ("left", "right")}

    def eig(matrix: Any) -> Any:
        try:
            found = scipy_module("linalg").eig(matrix, **sides)
        except (ValueError, np.linalg.LinAlgError):
            return None
        return found if any(sides.values()) else [found]

    return eig
