"""Sample calls of the optimizers' update operators. samples.py says how to add one."""

import numpy as np

from tests.ops.rows import A, P, X, row

STEP = {"lr": 0.1, "wd": 0.2, "rescale_grad": 2, "clip_gradient": 1}
row("sgd_update", X(6), X(6), **STEP)
row("sgd_mom_update", X(6), X(6), X(6), momentum=0.9, **STEP)
row("adam_update", X(6), X(6), X(6), P(6), beta1=0.8, beta2=0.7, epsilon=0.01, **STEP)
# With decay, MXNet's new momentum depends on whether out= is the weight. Ours is the in-place one.
row("nag_mom_update", X(6), X(6), X(6), momentum=0.9, **STEP | {"wd": 0})
row("signsgd_update", X(6), X(6), **STEP)
row("signum_update", X(6), X(6), X(6), momentum=0.9, wd_lh=0.1, **STEP)
row("rmsprop_update", X(6), X(6), P(6), gamma1=0.8, epsilon=0.01, **STEP)
row("rmspropalex_update", X(6), X(6), X(6, low=2, high=3), X(6), X(6), gamma1=0.8, gamma2=0.7, **STEP)
row("ftrl_update", X(6), X(6), X(6), P(6), lamda1=0.3, **STEP)
row("ftml_update", X(6), X(6), P(6), P(6), X(6), lr=0.1, t=2, wd=0.2, rescale_grad=2, clip_grad=1)


def adagrad(weight, grad, history):
    grad = np.clip(2 * grad, -1, 1)
    return weight - 0.1 * (grad / np.sqrt(history + grad**2 + 0.01) + 0.2 * weight), history + grad**2


def clipped_to_half(*arrays):
    norm = np.linalg.norm(np.concatenate(arrays, axis=None), keepdims=True)
    return norm, *(each * 0.5 / norm for each in arrays)


row("_dense_adagrad_update", X(6), X(6), P(6), epsilon=0.01, **STEP, expect=adagrad)
row("_clip_by_global_norm", P(2, 3), P(4), count=2, max_norm=0.5, expect=clipped_to_half)


ADAM = {"beta1": 0.8, "beta2": 0.7, "epsilon": 0.01}
DIRECTION = {"t": 2, "wd": 0.2, "rescale_grad": 2, **ADAM}
for corrected in (False, True):
    row("lamb_update_phase1", X(6), X(6), X(6), P(6), bias_correction=corrected, clip_gradient=1, **DIRECTION)
for bounds in ({}, {"lower_bound": 3}, {"upper_bound": 0.2}):
    row("lamb_update_phase2", X(6), X(6), P(1), P(1), lr=0.1, **bounds)

# A 16-bit weight with a float32 copy

for op, states, settings in [
    ("mp_sgd_update", [X(6)], {"lr": 0.1, "wd": 0.2, "rescale_grad": 2}),
    ("mp_sgd_mom_update", [X(6), X(6)], {"lr": 0.1, "wd": 0.2, "momentum": 0.9}),
    ("mp_nag_mom_update", [X(6), X(6)], {"lr": 0.1, "wd": 0.2, "momentum": 0.9}),
]:
    row(op, X(6, dtype="float16"), X(6, dtype="float16"), *states, **settings, gradient=None)
    row(op, X(6), X(6), *states, **settings, gradient="float32")
HALF = X(6, dtype="float16")
row("mp_lamb_update_phase1", HALF, HALF, X(6), P(6), X(6), **DIRECTION, gradient=None)
row("mp_lamb_update_phase2", HALF, X(6), P(1), P(1), X(6), lr=0.1, gradient=None)
FROM_MASTER = {"rule": "sgd_update", "settings": (), "expect": lambda w, master, _: master.astype(w.dtype)}
row("_from_master", X(6), X(6), X(6), **FROM_MASTER)
row("_from_master", X(6, dtype="float16"), X(6), X(6), **FROM_MASTER, gradient=None)

# Against formulas, with the settings of STEP and ADAM


def limited(grad):
    return np.clip(grad, -1, 1)


def averages(g, mean, var):
    return 0.8 * mean + 0.2 * g, 0.7 * var + 0.3 * g**2


def adamw(weight, grad, mean, var, scale=2):
    if scale == 0 or not np.isfinite(scale):
        return weight, mean, var
    mean, var = averages(limited(scale * grad), mean, var)
    return weight - 0.5 * (0.1 * mean / (np.sqrt(var) + 0.01) + 0.2 * weight), mean, var


def mixed_adamw(weight, grad, mean, var, master, scale):
    master, mean, var = adamw(master, grad.astype("float32"), mean, var, scale)
    return master.astype(weight.dtype), mean, var, master


def adamax(weight, grad, mean, peak):
    g = limited(2 * grad + 0.2 * weight)
    mean, peak = 0.8 * mean + 0.2 * g, np.maximum(0.7 * peak, abs(g))
    return weight - 0.1 * mean / np.where(peak == 0, 1, peak), mean, peak


def nadam(weight, grad, mean, var):
    g = limited(2 * grad + 0.2 * weight)
    mean, var = averages(g, mean, var)
    return weight - 0.1 * (0.4 * g + 0.9 * mean) / (np.sqrt(3 * var) + 0.01), mean, var


def adadelta(weight, grad, squares, steps):
    g = limited(2 * grad)
    squares = 0.9 * squares + 0.1 * g**2
    step = g * np.sqrt((steps + 0.01) / (squares + 0.01))
    return 0.8 * weight - step, squares, 0.9 * steps + 0.1 * step**2


def dcasgd(weight, grad, mom, previous):
    g = limited(2 * grad)
    mom = 0.9 * mom - 0.1 * (g + 0.2 * weight + 0.5 * g**2 * (weight - previous))
    return weight + mom, mom, weight


def lars(weight, grad, mom):
    size, slope = np.linalg.norm(weight), np.linalg.norm(2 * grad)
    rate = 0.1 * (0.5 * size / (slope + 0.2 * size + 0.01) if size > 0 and slope > 0 else 1)
    mom = 0.9 * mom - rate * (limited(2 * grad) + 0.2 * weight)
    return weight + mom, mom


def ratio(size, length):
    return size / length if size != 0 and length != 0 else 1


def lamb(weight, grad, mean, var):
    mean, var = averages(limited(2 * grad), mean, var)
    step = mean / (1 - 0.8**2) / (np.sqrt(var / (1 - 0.7**2)) + 0.01) + 0.2 * weight
    return weight - 0.1 * ratio(np.linalg.norm(weight), np.linalg.norm(step)) * step, mean, var


def lans(weight, grad, mean, var):
    g = grad / np.linalg.norm(grad)
    mean, var = averages(g, mean, var)
    steps = [each / (np.sqrt(var / (1 - 0.7**2)) + 0.01) + 0.2 * weight for each in (mean / (1 - 0.8**2), g)]
    first, second = (0.1 * ratio(np.linalg.norm(weight), np.linalg.norm(step)) * step for step in steps)
    return weight - 0.8 * first - 0.2 * second, mean, var


def belief(weight, grad, mean, var):
    g = limited(2 * grad + 0.2 * weight)
    mean = 0.8 * mean + 0.2 * g
    var = 0.7 * var + 0.3 * (g - mean) ** 2 + 0.01
    return weight - 0.1 * mean / (np.sqrt(var) + 0.01), mean, var


def mixed_lamb_direction(weight, grad, mean, var, master):
    mean, var = averages(2 * grad, mean, var)
    return mean / (1 - 0.8**2) / (np.sqrt(var / (1 - 0.7**2)) + 0.01) + 0.2 * master, mean, var


def mixed_lamb_step(weight, g, r1, r2, master):
    return master - 0.1 * ratio(r1, r2) * g


def group_adagrad(weight, grad, history):
    history = history + np.mean(limited(2 * grad) ** 2, 1, keepdims=True)
    return weight - 0.1 * limited(2 * grad) / np.sqrt(history + 1e-5), history


FOUR = X(6), X(6), X(6), P(6)
row("mp_lamb_update_phase1", *FOUR, X(6), **DIRECTION, gradient="float32", expect=mixed_lamb_direction)
row("mp_lamb_update_phase2", X(6), X(6), P(1), P(1), X(6), lr=0.1, gradient="float32", expect=mixed_lamb_step)
GROUPS = X(3, 2), X(3, 2), P(3, 1)
row("_contrib_group_adagrad_update", *GROUPS, lr=0.1, rescale_grad=2, clip_gradient=1, expect=group_adagrad)
ADAMW = {"lr": 0.1, "eta": 0.5, "wd": 0.2, "clip_gradient": 1, **ADAM}
row("_decoupled_adam_update", *FOUR, rescale_grad=2, **ADAMW, expect=adamw)
row("_adamw_update", *FOUR, P(1), **ADAMW, expect=adamw)
for scale in (0, np.inf):
    row("_adamw_update", *FOUR, [scale], **ADAMW, gradient=None, expect=lambda w, _, m, v, __: (w, m, v))
for dtype, gradient in [("float16", None), ("float32", "float32")]:
    narrow = X(6, dtype=dtype), X(6, low=-0.4, high=0.4, dtype=dtype)
    row("_mp_adamw_update", *narrow, X(6), P(6), X(6), P(1), **ADAMW, gradient=gradient, expect=mixed_adamw)
row("_adamax_update", *FOUR, beta1=0.8, beta2=0.7, **STEP, expect=adamax)
row("_nadam_update", *FOUR, grad_share=0.4, mean_share=0.9, var_scale=3, **ADAM, **STEP, expect=nadam)
row(
    "_adadelta_update",
    X(6),
    X(6),
    P(6),
    P(6),
    epsilon=0.01,
    wd=0.2,
    rescale_grad=2,
    clip_gradient=1,
    expect=adadelta,
)
row("_dcasgd_update", *FOUR, momentum=0.9, lamda=0.5, **STEP, expect=dcasgd)
row("_lars_update", X(6), X(6), X(6), momentum=0.9, eta=0.5, eps=0.01, **STEP, expect=lars)
row("_lamb_update", *FOUR, t=2, **ADAM, **STEP, expect=lamb)
row("_lans_update", *FOUR, t=2, **ADAM, **STEP, expect=lans)
row("_belief_update", *FOUR, **ADAM, **STEP, expect=belief)
# The noise is sqrt(lr), so a tiny rate with a huge gradient shows the step alone.
row("_sgld_update", X(6), X(6), lr=1e-14, wd=2e13, rescale_grad=4e13, expect=lambda w, g: 0.9 * w - 0.2 * g)
ONES = X(5000, low=1, high=1)
row("_sgld_update", ONES, ONES, lr=0.25, wd=1, moments=(0.75, 0.25), expect=lambda w, _: w)


# Several weights at once

SCALING, SEVERAL = {"rescale_grad": 2, "clip_gradient": 1}, {"num_weights": 2, "gradient": None}
RATES = {"lrs": (0.1, 0.2), "wds": (0.3, 0)}
for prefix, dtype in [("", "float32"), ("mp_", "float16")]:

    def two_weights(*states, dtype=dtype, prefix=prefix):
        kinds = [*states, *([X] if prefix else [])]
        return [
            each for n in (2, 3) for each in (X(n, dtype=dtype), X(n, dtype=dtype), *(k(n) for k in kinds))
        ]

    for name, states, attrs in [("sgd", (), SCALING), ("sgd_mom", (X,), SCALING | {"momentum": 0.9})]:
        row(f"multi_{prefix}{name}_update", *two_weights(*states), **RATES, **attrs, **SEVERAL)
        row(f"preloaded_multi_{prefix}{name}_update", *two_weights(*states), P(2), P(2), **attrs, **SEVERAL)
    row(f"_multi_{prefix}adamw_update", *two_weights(X, P), [2], **RATES, etas=(1, 0.5), **ADAM, **SEVERAL)
LAMB = {"learning_rates": (0.1, 0.2), "wds": (0.3, 0), "step_count": (1, 3), "upper_bound": 0.8}
LAMB |= {**ADAM, **SCALING, "num_tensors": 2, "gradient": None}
row("_multi_lamb_update", X(2), X(2), X(2), P(2), X(3), X(3), X(3), P(3), **LAMB)
COPIES = [
    (A(weight, "float16"), X(len(weight), dtype="float16"), X(len(weight)), P(len(weight)), weight)
    for weight in ([0.5, -0.25], [1, 2, -1])
]
row("_multi_mp_lamb_update", *COPIES[0], *COPIES[1], **LAMB)
row("multi_sum_sq", X(2, 3), X(4), num_arrays=2, gradient=None)
row("multi_lars", P(3), [4, 0, 2], [1, 2, 0], P(3), eta=0.1, eps=0.01, rescale_grad=2, gradient=None)
