"""Each rule against XLA's result for the same equation, and against what its entry in the table promises."""

import subprocess
import sys
import tracemalloc
import warnings
import zlib
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.extend.core import Literal
from jax.extend.random import threefry2x32_p

from gluonjax._execution.numpy.primitives import PRIMITIVES, Equation, Form

BF16 = jnp.bfloat16
TOLERANCE = {"bfloat16": 2**-7, "float16": 2**-10, "float32": 1e-5, "float64": 1e-12}
TOLERANCE |= {"complex64": 1e-5, "complex128": 1e-12}


@pytest.fixture(autouse=True)
def wide_dtypes():
    with jax.enable_x64(True):
        yield


def form(variable):
    shape, dtype = variable.aval.shape, variable.aval.dtype
    return Form(shape, np.dtype("uint64" if jnp.issubdtype(dtype, jax.dtypes.prng_key) else dtype))


def described(eqn):
    return Equation([*map(form, eqn.invars)], [*map(form, eqn.outvars)], eqn.params)


def apply(eqn, operands):
    entry, equation = PRIMITIVES[eqn.primitive.name], described(eqn)
    if entry.overwrites:
        operands[0] = np.array(operands[0])
    before = [x.tobytes() for x in operands[entry.overwrites :]]
    with np.errstate(all="ignore"), warnings.catch_warnings(action="error"):
        results = entry.plan(equation)(*operands)
    results = results if eqn.primitive.multiple_results else [results]
    assert [Form(x.shape, x.dtype) for x in results] == equation.outputs, eqn
    assert [x.tobytes() for x in operands[entry.overwrites :]] == before, eqn
    assert not entry.overwrites or results[0] is operands[0], eqn
    for result in results if entry.fresh else ():
        assert not result.ndim or result.flags.writeable, eqn
        assert not any(np.may_share_memory(result, x) for x in operands), eqn
    assert min(entry.cost(equation)) >= 0 if callable(entry.cost) else entry.cost >= 0
    return results


def evaluate(closed, *arguments):
    values = dict(zip(closed.jaxpr.constvars, map(np.asarray, closed.consts), strict=True))
    values.update(zip(closed.jaxpr.invars, arguments, strict=True))

    def read(atom):
        return np.asarray(atom.val, atom.aval.dtype)[()] if isinstance(atom, Literal) else values[atom]

    for eqn in closed.jaxpr.eqns:
        operands = [*map(read, eqn.invars)]
        if eqn.primitive.name in ("jit", "custom_jvp_call"):
            results = evaluate(eqn.params.get("jaxpr") or eqn.params["call_jaxpr"], *operands)
        else:
            results = apply(eqn, operands)
        values.update(zip(eqn.outvars, results, strict=True))
    return [*map(read, closed.jaxpr.outvars)]


def in_numpy(function, *arguments):
    return evaluate(jax.make_jaxpr(function)(*arguments), *arguments)


def layouts(x):
    """The same values in C order, in Fortran order, and read-only with gaps and negative strides."""
    x = np.asarray(x)
    if not x.ndim:
        return x, x[()], x[()]
    backwards = np.flip(np.stack([np.flip(x)] * 2, -1)[..., 0])
    backwards.flags.writeable = False
    return x, np.asfortranarray(x), backwards


def check(function, *arguments, exact=False):
    """`exact` asks for the same numbers, and the same signs of zeros."""
    traced = jax.jit(function).trace(*arguments)
    expected = [*map(np.asarray, jax.tree.leaves(traced.lower().compile()(*arguments)))]
    jaxpr = getattr(traced, "lojax", traced).jaxpr  # This expands the primitives that JAX defines by others.
    for operands in zip(*map(layouts, arguments), strict=True):
        for at, (mine, other) in enumerate(zip(evaluate(jaxpr, *operands), expected, strict=True)):
            assert (mine.shape, mine.dtype) == (other.shape, other.dtype)
            if other.dtype.name not in TOLERANCE:
                np.testing.assert_array_equal(mine, other, f"result {at}")
                continue
            allowed = 0 if exact else TOLERANCE[other.dtype.name]
            mine, other = (each.astype("D" if other.dtype.kind == "c" else "d") for each in (mine, other))
            np.testing.assert_allclose(mine, other, allowed, allowed, err_msg=f"result {at}")
            if exact:
                assert np.array_equal(np.signbit(mine.real[mine == 0]), np.signbit(other.real[mine == 0])), at


def X(*shape, dtype="float32", low=-1, high=1):
    rng = np.random.RandomState(zlib.crc32(repr((shape, low, high)).encode()))
    values = rng.uniform(low, high, shape)
    if np.dtype(dtype).kind == "c":
        values = values + 1j * rng.uniform(low, high, shape)
    return np.asarray(values > 0 if dtype == "bool" else values).astype(dtype)


def whole(*shape, dtype="float32", low=-4, high=5):
    """Small whole numbers, which tie often and add up exactly."""
    return X(*shape, dtype="int64", low=low, high=high).astype(dtype)


def corners(dtype):
    if np.dtype(dtype).kind in "iu":
        limits = np.iinfo(dtype)
        small = np.array([0, 1, -1, 2, 7, -7, 8, 31, 32, 33, 64, -100]).astype(dtype)
        return np.append(small, np.array([limits.min, limits.max], dtype))
    values = [0, -0.0, 0.3, -0.3, 0.5, -0.5, 1, -1, 1.5, 2.5, -2.5, 3, -3, 20, np.inf, -np.inf, np.nan]
    return np.array(values).astype(dtype)


def calling(names):
    return lambda *operands: [getattr(lax, name)(*operands) for name in names.split()]


def each_of(name, *values):
    return pytest.mark.parametrize(name, values, ids=lambda value: str(getattr(value, "__name__", value)))


floats = each_of("dtype", "float32", "float64", "float16", BF16)
integers = each_of("dtype", "int8", "uint8", "int32", "uint32", "int64", "uint64")
COMPARISONS = "eq ne lt le gt ge"

# Elementwise


@floats
def test_functions_of_one_float(dtype):
    names = "exp expm1 log log1p sin cos tan tanh sinh cosh asin acos atan asinh acosh atanh sqrt rsqrt cbrt"
    check(calling(f"{names} logistic square erf erfc erf_inv lgamma"), corners(dtype))
    check(calling("exp rsqrt logistic erf_inv lgamma"), corners(dtype)[2])
    check(lambda x: [lax.integer_pow(x, y) for y in (-3, -1, 0, 1, 2, 5)], corners(dtype))
    check(lambda x: [lax.exp2(x), lax.digamma(x)], corners(dtype)[[2, 4, 6, 8, 16]])


@each_of("dtype", "float32", "float64")
def test_functions_that_newer_jax_has_as_primitives(dtype):
    def functions(x):
        slopes = [jax.vmap(jax.grad(f))(x) for f in (jnp.tanh, jax.lax.erf, jnp.arcsin)]
        direct = [getattr(lax, name)(4 * x) for name in ("sinpi", "cospi") if hasattr(lax, name)]
        return slopes, direct, jnp.log2(x), jnp.hanning(5)

    check(functions, X(9, dtype=dtype))


@floats
def test_rounding_and_signs(dtype):
    half, large = np.array([0.5, 2 ** jnp.finfo(dtype).nmant + 1], dtype)
    x = np.append(corners(dtype), np.array([np.nextafter(half, 0 * half), large], dtype))
    check(calling("abs neg sign floor ceil round is_finite stop_gradient"), x, exact=True)
    check(partial(lax.round, rounding_method=lax.RoundingMethod.TO_NEAREST_EVEN), x, exact=True)


@floats
def test_functions_of_two_floats(dtype):
    x = corners(dtype)
    check(calling(f"add sub mul div rem pow atan2 max min nextafter {COMPARISONS}"), x[:, None], x[None])
    check(calling("add div rem pow max"), x, x[4])
    check(lambda x, n: [lax.pow(x, n), lax.clamp(x[3], x, x[8]), lax.clamp(x[::-1], x, x[3])], x, np.int32(3))


@integers
def test_functions_of_integers(dtype):
    x = corners(dtype)
    names = "add sub mul div rem max min bitwise_and bitwise_or bitwise_xor"
    binary = calling(f"{names} shift_left shift_right_logical shift_right_arithmetic {COMPARISONS}")
    check(binary, x[:, None], x[None])
    check(binary, x[5], x[3])
    check(calling("neg sign bitwise_not population_count clz square"), x)
    check(lambda x: lax.integer_pow(x, 3), x)


def test_booleans():
    x = np.array([False, True])
    check(calling(f"bitwise_and bitwise_or bitwise_xor max min {COMPARISONS}"), x[:, None], x[None])
    check(lax.bitwise_not, x)


def test_complex_numbers():
    z = X(5, dtype="complex64")
    check(calling("abs real imag conj sign exp log sqrt rsqrt tanh logistic"), z)
    check(calling("mul div pow eq"), z, z[::-1])
    check(lambda x, y: [lax.complex(x, y), lax.conj(x)], corners("f")[:, None], X(1, 3))


def test_special_functions():
    a, x = X(9, low=0.2, high=5, dtype="d"), X(9, low=0.1, high=0.9, dtype="d")
    check(lambda a, x: [*calling("igamma igammac")(a, x), lax.betainc(a, a + 1, x), lax.zeta(a + 1, x)], a, x)
    check(lambda x: [*calling("bessel_i0e bessel_i1e")(x), lax.polygamma(1.0, x), lax.polygamma(2.0, x)], a)
    check(lax.digamma, corners("d"))


def test_inverse_erf_is_accurate_up_to_its_poles():
    import scipy.special

    x = np.concatenate([X(70_000), 1 - np.geomspace(2**-24, 0.1, 999), [1e-30]]).astype("float32")
    np.testing.assert_allclose(in_numpy(lax.erf_inv, x)[0], scipy.special.erfinv(x.astype("d")), rtol=5e-7)


DTYPES = ["bool", "int8", "uint8", "int32", "uint32", "int64", "uint64", "float16", BF16, "f", "d", "F"]


@each_of("dtype", "float16", BF16, "float32", "float64", "int32", "uint8")
def test_conversions(dtype):
    x = corners(dtype)
    if dtype in (BF16, "float32", "float64"):
        x = np.append(x, np.array([127.9, 256, -129, 2.0**31, -(2.0**31), 2.0**32, 2.0**63, 1e30], dtype))
    for operand in (x, x[[2, 6, 9]], x[-1], x[:0]):
        check(lambda x: [lax.convert_element_type(x, each) for each in DTYPES], operand, exact=True)


@pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")  # Tracing warns of it.
def test_conversion_drops_an_imaginary_part():
    check(lambda z: [lax.convert_element_type(z, each) for each in ("f", "int8", "D")], 9 * X(4, dtype="F"))


def test_bitcasts_and_precision():
    cast = lax.bitcast_convert_type
    for x in (X(3, 2), X()):
        check(lambda x: [cast(x, "int32"), cast(x, "uint8"), cast(cast(x, "uint16"), "f")], x, exact=True)
    check(lambda x: cast(x, "uint64"), X(3, 2))
    x = np.concatenate([corners("f"), X(50), np.float32([65519, 65520, 1e-5, -1e-5, 1.0625, 1.1875])])
    check(lambda x: [lax.reduce_precision(x, *bits) for bits in [(5, 10), (8, 7), (4, 3)]], x, exact=True)


def test_primitives_that_change_nothing():
    check(lambda x: [jnp.copy(x), jax.device_put(x), lax.optimization_barrier((x, x))], X(3), exact=True)
    check(jax.grad(lambda x: (x * x).sum()), X(3))


@each_of("dtype", "float32", "bool", BF16, "int64", "complex128")
@each_of("size", 0, 5, 3000)
def test_selection(dtype, size):
    def choices(mask, which, x, y):
        masks = [mask, mask.any(), mask | True, mask & False, jnp.broadcast_to(mask[:1], x.shape)]
        pairs = [(x, y), (x, jnp.zeros_like(x)), (jnp.zeros_like(x), y), (jnp.ones_like(x),) * 2]
        chosen = [lax.select(each, *pair) for each in masks for pair in pairs]
        return chosen, lax.select_n(which, x, y, x[::-1]), lax.select_n(which.sum() % 2, x, y)

    x, y = X(2, size, dtype=dtype, high=9), X(2, size, dtype=dtype, low=-9)
    check(choices, X(2, size, dtype="bool"), whole(2, size, dtype="int32", low=0, high=3), x, y, exact=True)


# Layout


@each_of("dtype", "float32", BF16, "bool")
def test_layout(dtype):
    def moves(x):
        one = x[0, 0, 0]
        return [
            [lax.broadcast_in_dim(x[:, :1], (2, 3, 5, 4), (0, 2, 3)), lax.broadcast(one, (2, 3)), x[None]],
            [lax.broadcast(x, (2,)), lax.broadcast(x, (0,)), lax.broadcast(x[:0], (2,)), one.reshape(1, 1)],
            [x.reshape(6, 4), lax.reshape(x, (4, 6), (2, 0, 1)), x.transpose(1, 2, 0), lax.rev(x, (0, 2))],
            [lax.slice(x, (0, 1, 0), (2, 3, 4), (1, 1, 3)), lax.concatenate([x, x[:, :0], x[:, :1]], 1)],
            [lax.split(x, (1, 0, 3), 2), jnp.unstack(x, axis=1), jnp.unstack(x[0, 0]), jnp.stack([one, one])],
            [jnp.stack([x, x[::-1]], axis) for axis in (0, 2, 3)],
            [jnp.tile(x, (2, 1, 3)), jnp.tile(x, (0, 1, 1)), lax.pad(one, one, [])],
            [lax.pad(x[:0], one, [(1, 2, 3), (0, 0, 0), (0, 0, 0)])],
            [
                lax.pad(x, one, [(1, 0, 0), edges, (-1, 2, 1)])
                for edges in [(-2, -3, 2), (-4, 2, 0), (3, -5, 0)]
            ],
            [lax.iota("float32", 5), lax.broadcasted_iota("int8", (2, 3, 4), 1), lax.iota("int32", 0)],
            [lax.broadcasted_iota(BF16, (2, 0), 1)],
        ]

    check(moves, X(2, 3, 4, dtype=dtype), exact=True)


@each_of("size", 3, 70)
def test_operands_with_strides_of_zero(size):
    def results(row, x):
        b, ids = lax.broadcast(row, (size,)), lax.broadcast(np.int32(1), (size,))
        stacked = lax.broadcast(b, (2,))
        products = b @ x, x @ b.T, b @ b, stacked @ stacked.mT
        indexed = b[ids], x.at[ids].add(b), b.at[ids].max(x), lax.sort(b), lax.top_k(b, 2), b.argmax(0)
        reduced = b.sum(0), b.max(1), stacked.sum((0, 2)), b.cumsum(0)
        return products, indexed, reduced, lax.select(b > 0, b.T, b), lax.bitcast_convert_type(b, "uint8")

    check(results, whole(size), whole(size, size))


@each_of("start", np.int32(1), np.int32(-9), np.int64(2**40), np.uint8(200))
def test_dynamic_slices_are_clamped(start):
    def both(x, at):
        part = lax.dynamic_slice(x, (at, at), (2, 3), allow_negative_indices=False)
        return part, lax.dynamic_update_slice(x, -part[:1], (at, at), allow_negative_indices=False)

    check(both, X(4, 5), start, exact=True)


# Reductions


@each_of("shape", (2, 3, 4), (2, 0, 3), (700, 3, 2), (3, 1100, 2), (90, 1, 70), (300, 20, 3))
@each_of("dtype", "float32", "int8", "bool")
def test_reductions(shape, dtype):
    names = {"float32": "sum max min", "int8": "sum prod max and xor", "bool": "and or min"}[dtype]
    reduce = calling(" ".join(f"reduce_{name}" for name in names.split()))
    choices = [(), (0,), (1,), (2,), (0, 2), (1, 2), (0, 1, 2)]
    check(lambda x: [reduce(x, axes) for axes in choices], whole(*shape, dtype=dtype))


@floats
def test_reductions_of_nan(dtype):
    x = np.array([[1, np.nan, 3, np.nan], [2, 5, 5, -np.inf], [0, 0, 2, 0]], dtype)
    for axis in (0, 1):
        check(lambda x, axis=axis: [f(x, axis) for f in (jnp.max, jnp.min, jnp.argmax, jnp.argmin)], x)


@each_of("dtype", "float32", BF16, "float16")
@each_of("shape", (300_000, 2), (2, 300_000), (3000, 70), (4000, 1))
def test_long_sums_stay_accurate(shape, dtype):
    x, axis = np.full(shape, 0.1, dtype), int(np.argmax(shape))
    exact = np.cumsum(x.astype("d"), axis)
    allowed = 2e-6 if dtype == "float32" else TOLERANCE[x.dtype.name]
    for each in (*layouts(x), np.broadcast_to(x[0, 0], shape)):
        total, running = in_numpy(lambda x: (lax.reduce_sum(x, [axis]), lax.cumsum(x, axis)), each)
        np.testing.assert_allclose(total.astype("d"), exact.take(-1, axis), rtol=allowed)
        assert np.allclose(running.astype("d"), exact, allowed, 0)


@each_of("dtype", "float32", BF16, "int8")
@each_of("shape", (3, 4), (0, 2), (4, 300))
def test_running_reductions(dtype, shape):
    running = calling("cumsum cumprod cummax cummin" + " cumlogsumexp" * (dtype == "float32"))
    check(
        lambda x: [running(x, 0), running(x, 0, True), running(x[:, :4], 1, True)], whole(*shape, dtype=dtype)
    )


# Products


@pytest.mark.parametrize(
    ("left", "right", "summed", "batch"),
    [
        ((3, 4), (4, 5), ([1], [0]), ([], [])),
        ((4, 3), (5, 4), ([0], [1]), ([], [])),
        ((4,), (4,), ([0], [0]), ([], [])),
        ((), (2, 3), ([], []), ([], [])),
        ((2, 3, 4, 5), (5, 6, 3), ([3, 1], [0, 2]), ([], [])),
        ((3, 2, 4), (4, 5, 2), ([2], [0]), ([1], [2])),
        ((2, 3, 4), (3, 2, 4), ([2], [2]), ([1, 0], [0, 1])),
        ((2, 3), (2, 4), ([], []), ([0], [0])),
        ((3, 0), (0, 2), ([1], [0]), ([], [])),
        ((0, 3, 2), (0, 2, 2), ([2], [1]), ([0], [0])),
    ],
)
def test_products(left, right, summed, batch):
    def products(x, y):
        pairs = [("f", None), ("F", None), (BF16, None), ("float16", "f"), ("int8", "int32"), ("int8", None)]
        dot = partial(lax.dot_general, dimension_numbers=(summed, batch))
        return [dot(x.astype(a), y.astype(a), preferred_element_type=b) for a, b in [*pairs, ("bool", None)]]

    check(products, whole(*left, low=-20, high=20), whole(*right, low=-19, high=20))


def test_a_product_of_zero_and_nan():
    check(lambda x, y: [x @ y, y.T @ x, y @ (0 * y.T)], np.zeros((1, 1), "f"), np.float32([[np.nan, 1]]))


@pytest.mark.parametrize(
    ("data", "kernel", "options"),
    [
        ((2, 3, 6, 5), (4, 3, 3, 2), {"window_strides": (2, 1), "padding": [(1, 2), (0, -1)]}),
        ((2, 4, 7), (6, 2, 3), {"feature_group_count": 2, "rhs_dilation": (2,)}),
        ((4, 3, 5), (6, 3, 2), {"batch_group_count": 2, "lhs_dilation": (3,), "padding": [(-1, 2)]}),
        (
            (2, 5, 4, 3),
            (2, 3, 1, 6),
            {"dimension_numbers": ("NHWC", "HWIO", "NHWC"), "feature_group_count": 3},
        ),
        ((2, 1, 3, 4, 3), (2, 1, 1, 1, 1), {}),
        ((5, 2, 2000), (2, 2, 100), {}),
        ((0, 2, 4), (3, 2, 2), {}),
        ((2, 3), (4, 3), {}),
    ],
)
def test_convolutions(data, kernel, options):
    options = {"window_strides": (1,) * (len(data) - 2), "padding": "VALID", **options}

    def with_gradients(x, weights):
        result, backward = jax.vjp(partial(lax.conv_general_dilated, **options), x, weights)
        return result, backward(jnp.sign(result)), lax.conv_general_dilated(BF16(x), BF16(weights), **options)

    check(with_gradients, whole(*data), whole(*kernel))


@each_of("padding", "VALID", "SAME", [(0, 0), (2, 1), (0, 3)])
@each_of("shape", (2, 6, 7), (9, 40, 41), (0, 4, 4))
def test_windows(padding, shape):
    def pools(x):
        results = []
        for start, reducer in [(0.0, lax.add), (-np.inf, lax.max), (np.inf, lax.min)]:
            pool = partial(lax.reduce_window, init_value=start, computation=reducer, padding=padding)
            pool = partial(pool, window_dimensions=(1, 3, 2), window_strides=(1, 2, 1))
            pooled, backward = jax.vjp(pool, x)
            dilated = partial(pool, base_dilation=(1, 1, 2), window_dilation=(1, 2, 1))
            results += [pooled, backward(jnp.ones_like(pooled)), jax.jvp(dilated, (x,), (x[:, ::-1],))]
        return results

    check(pools, whole(*shape))


# Ordering


@each_of("dtype", "float32", "float64", BF16, "float16", "int8", "uint32", "int64")
@each_of("length", 9, 400)
def test_sorting_and_top_k(dtype, length):
    values = np.append(corners(dtype), -corners(dtype)[-1:])
    x = values[X(3, length, dtype="int32", low=0, high=len(values))]

    def orders(x, ties):
        positions = lax.broadcasted_iota("int32", x.shape, 1)
        several = lax.sort((ties, x, positions), num_keys=2), lax.sort((ties > 0, positions))
        tops = [lax.top_k(x, k) for k in (0, 4, length)], lax.top_k(x, 2, axis=0), lax.top_k(x[0], 3)
        return lax.sort(x), lax.sort(x, 0), lax.sort((x, positions)), jnp.argsort(x, 0), several, tops

    check(orders, x, whole(3, length), exact=True)


@each_of("dtype", "float32", "int32")
def test_searching_compares_in_the_total_order(dtype):
    search = partial(jnp.searchsorted, method="compare_all")
    check(lambda x: [search(jnp.sort(x), x, side) for side in ("left", "right")], corners(dtype))


def test_sorting_complex_numbers_and_nothing():
    check(lambda z: [lax.sort(z), jnp.argsort(z[:0]), jnp.argsort(z[:, :0])], whole(2, 9) + 1j * X(2, 9))


# Gathers and scatters

# These are the operand, the indices, the sizes of a window, and the fields of GatherDimensionNumbers.
WINDOWS = [
    ((5, 3), (4, 1), (1, 3), ((1,), (0,), (0,))),
    ((5, 3), (1,), (1, 3), ((0,), (0,), (0,))),
    ((5,), (1,), (1,), ((), (0,), (0,))),
    ((3, 5, 2), (4, 2, 1), (3, 1, 2), ((0, 3), (1,), (1,))),
    ((4, 4), (4, 1), (1, 4), ((0,), (0,), (0,))),
    ((4, 5, 3), (6, 2), (1, 1, 2), ((1,), (0, 1), (1, 0))),
    ((6, 5), (3, 2), (2, 3), ((1, 2), (), (0, 1))),
    ((6, 5), (2,), (1, 3), ((0, 1), (), (0, 1))),
    ((3, 5), (3, 4, 1), (1, 1), ((), (1,), (1,), (0,), (0,))),
    ((5, 2, 3), (3, 4, 2, 1), (2, 1, 1), ((1,), (), (0,), (1, 2), (2, 0))),
    ((4, 3), (2, 0), (2, 3), ((1, 2), (), ())),
    ((2, 3), (4, 2, 0), (1, 3), ((2,), (), (), (0,), (1,))),
    ((5, 3), (0, 1), (1, 3), ((1,), (0,), (0,))),
    ((5, 40), (900, 1), (1, 40), ((1,), (0,), (0,))),
    ((6, 7, 3), (200, 2), (2, 1, 3), ((0, 2), (1,), (0, 1))),
    ((5, 1030), (7, 1), (1, 1030), ((1,), (0,), (0,))),
]


@pytest.mark.parametrize(("shape", "index_shape", "sizes", "numbers"), WINDOWS)
def test_gathers_and_scatters(shape, index_shape, sizes, numbers):
    def moves(x, indices):
        results = []
        for mode in ("clip", "fill", "promise_in_bounds"):
            taken = lax.gather(
                x, indices, lax.GatherDimensionNumbers(*numbers), sizes, mode=mode, fill_value=7
            )
            updates = jnp.arange(taken.size, dtype=x.dtype).reshape(taken.shape) % 5
            where = {"dimension_numbers": lax.ScatterDimensionNumbers(*numbers), "mode": mode}
            others = [lax.scatter_max, lax.scatter_min, lax.scatter_sub] if mode == "fill" else []
            results += [taken, *(f(x, indices, updates, **where) for f in [lax.scatter_add, *others])]
            results.append(lax.scatter(x, indices, taken + 1, **where))
        return results, lax.scatter_mul(x, indices, 1 - 2 * (updates % 2), **where)

    inside, outside = (whole(*index_shape, dtype="int32", low=a, high=b) for a, b in [(0, 3), (-3, 8)])
    for indices in (inside, outside):
        check(moves, whole(*shape), indices)


@each_of("index_dtype", "int8", "uint8", "int64", "uint64")
@each_of("dtype", BF16, "bool", "int32")
def test_dtypes_of_gathers_and_scatters(index_dtype, dtype):
    def moves(x, indices):
        numbers = (1,), (0,), (0,)
        gather = partial(lax.gather, x, indices, lax.GatherDimensionNumbers(*numbers), (1, 2))
        where = lax.ScatterDimensionNumbers(*numbers)
        return gather(mode="fill"), (lax.scatter_max if dtype == "bool" else lax.scatter_add)(
            x, indices, gather(mode="clip"), where
        )

    check(moves, whole(100, 2, dtype=dtype), np.array([[3], [99], [3], [120], [0]], index_dtype))


def test_the_last_of_repeated_writes_stays():
    check(lambda x, at, rows: x.at[at].set(rows), X(3, 2), np.int32([1, 2, 1, 1]), X(4, 2), exact=True)


@each_of("order", "C", "F")
def test_lookups_and_updates_never_copy_the_operand(order):
    table, ids, rows = np.zeros((100_000, 16), "f", order), np.arange(50)[:, None], X(50, 16)
    numbers = (1,), (0,), (0,)
    gather = partial(lax.gather, dimension_numbers=lax.GatherDimensionNumbers(*numbers), slice_sizes=(1, 16))
    scatter = partial(lax.scatter_add, dimension_numbers=lax.ScatterDimensionNumbers(*numbers))
    for function, operands in [(gather, (table, ids)), (scatter, (table, ids, rows))]:
        eqn = jax.make_jaxpr(function)(*operands).eqns[-1]
        tracemalloc.start()
        PRIMITIVES[eqn.primitive.name].plan(described(eqn))(*operands)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert peak < table.nbytes / 50
    np.testing.assert_array_equal(table[:50], rows)


# Random numbers


@each_of("shape", (), (0,), (2, 3), (129,), (2, 20_000))
def test_random_bits(shape):
    def draws(seed):
        key = jax.random.fold_in(jax.random.key(seed), 2**32 - 1)
        bits = [jax.random.bits(key, shape, dtype) for dtype in ("uint8", "uint32", "uint64")]
        batched = jax.vmap(lambda key: jax.random.bits(key, shape, "uint32"))(jax.random.split(key))
        return bits, batched, jax.random.key_data(jax.random.split(key, shape))

    check(draws, np.int64(-(2**40) - 5))


@each_of("count", 3, 200)
def test_keys(count):
    def keys(seeds, pairs):
        fold = jax.random.fold_in
        seeded, wrapped = jax.vmap(jax.random.key)(seeds), jax.random.wrap_key_data(pairs)
        folded = [jax.vmap(fold, (None, 0))(seeded[0], seeds), jax.vmap(fold, (0, None))(wrapped, 7)]
        words = threefry2x32_p.bind(pairs[:, 0], pairs[:, 1], pairs[::-1, 0], pairs[::-1, 1])
        return [*map(jax.random.key_data, [seeded, *folded])], words

    check(keys, whole(count, dtype="int32"), X(count, 2, dtype="uint32", low=0, high=2**32))


@each_of("dtype", "float32", "float64")
def test_distributions(dtype):
    def draws(seed, alpha):
        key, random = jax.random.key(seed), jax.random
        return random.normal(key, (99,), dtype), [
            f(key, alpha, dtype=dtype) for f in (random.gamma, random.loggamma)
        ]

    check(draws, np.int32(3), X(300, low=0.2, high=3, dtype=dtype))


def has_rules(function, *arguments):
    eqns = jax.make_jaxpr(function)(*arguments).eqns
    return all(PRIMITIVES[eqn.primitive.name].plan(described(eqn)) for eqn in eqns)


def test_what_numpy_cannot_do_is_refused():
    assert has_rules(lambda seed: jax.random.split(jax.random.key(seed)), 1)
    with jax.threefry_partitionable(False):
        assert not has_rules(lambda seed: jax.random.split(jax.random.key(seed)), 1)
    assert not has_rules(lambda seed: jax.random.key(seed, impl="rbg"), 1)
    assert not has_rules(lambda x, at: x.at[at].apply(jnp.sin), X(3), np.int32([1]))


# Linear algebra and Fourier transforms


@each_of("dtype", "float32", "float64", "complex64")
@each_of("shape", (4, 4), (2, 3, 5), (2, 1, 5, 3))
def test_factorizations(dtype, shape):
    def factors(x):
        linalg, lu = lax.linalg, lax.linalg.lu(x)
        both = [f(x, full_matrices=full) for f in (linalg.qr, linalg.svd) for full in (False, True)]
        return lu, linalg.lu_pivots_to_permutation(lu[1], shape[-2]), both, linalg.svd(x, compute_uv=False)

    check(factors, X(*shape, dtype=dtype))


@each_of("dtype", "float32", "complex128")
def test_square_matrices(dtype):
    def results(x, b):
        linalg, solve = lax.linalg, lax.linalg.triangular_solve
        return [
            linalg.cholesky(x, symmetrize_input=False),
            [linalg.eigh(x, lower=lower, symmetrize_input=False) for lower in (False, True)],
            [linalg.eig(x), jnp.linalg.eigvals(x)],
            solve(x, b, left_side=True, lower=True, conjugate_a=True),
            solve(x, b.mT, transpose_a=True, conjugate_a=True, unit_diagonal=True),
        ]

    check(results, X(2, 3, 3, dtype=dtype) + 3 * np.eye(3, dtype=dtype), X(2, 3, 2, dtype=dtype))


def test_a_failed_factorization_spoils_only_its_own_matrix():
    x = np.float32([[[2, 1], [1, 3]], [[1, 2], [2, 1]], [[0, 0], [0, 0]], [[np.nan] * 2] * 2])
    linalg = lax.linalg
    check(lambda x: [linalg.cholesky(x), linalg.lu(x), linalg.svd(x), linalg.eigh(x)[1]], x)
    check(lambda x: [jnp.linalg.eigvals(x), linalg.triangular_solve(x, x + 1)], x)


@each_of("dtype", "float32", "float64")
def test_fourier_transforms(dtype):
    def transforms(x):
        fft = jnp.fft
        return (
            fft.fft(x),
            fft.ifft2(x),
            fft.rfft(x),
            fft.rfft2(x),
            fft.irfft(x + 1j, 9),
            fft.irfft2(fft.rfft2(x)),
        )

    check(transforms, X(2, 4, 5, dtype=dtype))


def test_scipy_is_not_imported_with_the_rules():
    script = "import sys, gluonjax._execution.numpy.primitives; sys.exit('scipy.special' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
