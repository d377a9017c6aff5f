/* BatchNorm in training, with the activation after it, and its gradient. `normalization.py` writes the plan.
 *
 * Either way, one pass takes sums over parts of the rows, and another writes the result.
 */
#pragma once

#include "calls.h"

enum { STRIP = 8 };

typedef struct {
    int64_t threads, rows, channels;
    int64_t part; /* The rows of a task, which stay in the cache. */
    int64_t is_relu;
} NormPlan;

typedef struct {
    float eps, low, high;
} NormReals;

typedef struct {
    NormPlan plan;
    NormReals reals;
    const float *x, *dy, *beta, *mean;
    float *result;
    float *scale, *slope, *drift; /* These have a number for each channel, */
    float *sums, *products;       /* and these one for each channel of each part. */
} Norm;

INLINE int64_t rows_of(const NormPlan *plan, int64_t part) {
    return least(plan->part, plan->rows - part * plan->part);
}

/* A few rows at a time, and in those one vector of channels at a time. */
#define EACH_STRIP()                                                                                         \
    for (int64_t width = norm.plan.channels, start = part * norm.plan.part * width,                          \
                 end = start + rows_of(&norm.plan, part) * width;                                            \
         start < end; start += STRIP * width)                                                                \
        for (int64_t channel = 0, lanes = width; lanes > 0; channel += LANES, lanes -= LANES)
#define EACH_ROW() for (int64_t at = start + channel; at < least(start + STRIP * width, end); at += width)
#define OF_CHANNEL(values) load_first((values) + channel, lanes)
#define ADD_TO(values, x)                                                                                    \
    store_first((values) + part * width + channel, lanes, OF_CHANNEL((values) + part * width) + (x))

/* The gradient repeats this to the bit, and so knows what the activation did. */
INLINE Vector normalized(Vector centred, Vector scale, Vector beta) {
    return VECTOR(fmadd)(centred, scale, beta);
}

INLINE Vector through_activation(const Norm *norm, Vector dy, Vector y) {
    if (norm->plan.is_relu) return nan_if(y != y, zero_unless(y > 0, dy));
    return zero_unless(~((y < norm->reals.low) | (y > norm->reals.high)), dy);
}

/* A part's mean, and its squares about that mean. Squares about zero would cancel. */
static void moments_task(const void *context, int64_t part) {
    const Norm norm = *(const Norm *)context;
    EACH_STRIP () {
        Vector sum = repeated(0);
        EACH_ROW () sum += load_first(norm.x + at, lanes);
        ADD_TO(norm.sums, sum);
    }
    float *means = norm.sums + part * norm.plan.channels;
    for (int64_t channel = 0, lanes = norm.plan.channels; lanes > 0; channel += LANES, lanes -= LANES)
        store_first(means + channel, lanes, OF_CHANNEL(means) / (float)rows_of(&norm.plan, part));
    EACH_STRIP () {
        Vector mean = OF_CHANNEL(means), squares = repeated(0);
        EACH_ROW () {
            Vector centred = load_first(norm.x + at, lanes) - mean;
            squares += centred * centred;
        }
        ADD_TO(norm.products, squares);
    }
}

static void normalize_task(const void *context, int64_t part) {
    const Norm norm = *(const Norm *)context;
    EACH_STRIP () {
        Vector mean = OF_CHANNEL(norm.mean), scale = OF_CHANNEL(norm.scale), beta = OF_CHANNEL(norm.beta);
        EACH_ROW () {
            Vector y = normalized(load_first(norm.x + at, lanes) - mean, scale, beta);
            store_first(
                norm.result + at, lanes, clipped(y, repeated(norm.reals.low), repeated(norm.reals.high))
            );
        }
    }
}

static void head_sums_task(const void *context, int64_t part) {
    const Norm norm = *(const Norm *)context;
    EACH_STRIP () {
        Vector mean = OF_CHANNEL(norm.mean), scale = OF_CHANNEL(norm.scale), beta = OF_CHANNEL(norm.beta);
        Vector sum = repeated(0), product = repeated(0);
        EACH_ROW () {
            Vector centred = load_first(norm.x + at, lanes) - mean;
            Vector dy =
                through_activation(&norm, load_first(norm.dy + at, lanes), normalized(centred, scale, beta));
            sum += dy, product += dy * centred;
        }
        ADD_TO(norm.sums, sum), ADD_TO(norm.products, product);
    }
}

static void data_gradient_task(const void *context, int64_t part) {
    const Norm norm = *(const Norm *)context;
    EACH_STRIP () {
        Vector mean = OF_CHANNEL(norm.mean), scale = OF_CHANNEL(norm.scale), beta = OF_CHANNEL(norm.beta);
        Vector slope = OF_CHANNEL(norm.slope), drift = OF_CHANNEL(norm.drift);
        EACH_ROW () {
            Vector centred = load_first(norm.x + at, lanes) - mean;
            Vector dy =
                through_activation(&norm, load_first(norm.dy + at, lanes), normalized(centred, scale, beta));
            store_first(norm.result + at, lanes, (dy - centred * slope - drift) * scale);
        }
    }
}

/* The first operands are x, gamma and beta. `scale` owns the memory, and is null if there is none. */
static Norm open_norm(XLA_FFI_CallFrame *call) {
    Norm norm = {
        .plan = *(const NormPlan *)attribute(call, 0), .reals = *(const NormReals *)attribute(call, 1)
    };
    norm.x = operand(call, 0), norm.beta = operand(call, 2), norm.result = result(call, 0);
    int64_t channels = norm.plan.channels, of_parts = pieces(norm.plan.rows, norm.plan.part) * channels;
    if ((norm.scale = calloc(3 * channels + 2 * of_parts, sizeof(float)))) {
        norm.slope = norm.scale + channels, norm.drift = norm.slope + channels;
        norm.sums = norm.drift + channels, norm.products = norm.sums + of_parts;
    }
    return norm;
}

INLINE float inverse_deviation(const Norm *norm, float variance) {
    return 1 / _mm_sqrt_ss(_mm_set_ss(variance + norm->reals.eps))[0];
}

/* The results are y, the mean and the variance. */
XLA_FFI_Error *gluonjax_norm(XLA_FFI_CallFrame *call) {
    if (told_version(call)) return NULL;
    Norm norm = open_norm(call);
    if (!norm.scale) return out_of_memory(call);
    const NormPlan *plan = &norm.plan;
    int64_t parts = pieces(plan->rows, plan->part);
    float *means = result(call, 1), *variances = result(call, 2);
    XLA_FFI_Error *error = run_tasks(call, moments_task, &norm, parts, plan->threads);
    for (int64_t channel = 0; channel < plan->channels; channel++) {
        double mean = 0, squares = 0;
        for (int64_t part = 0; part < parts; part++)
            mean += (double)norm.sums[part * plan->channels + channel] * rows_of(plan, part);
        means[channel] = mean /= plan->rows;
        for (int64_t part = 0; part < parts; part++) {
            double apart = norm.sums[part * plan->channels + channel] - mean;
            squares += norm.products[part * plan->channels + channel] + apart * apart * rows_of(plan, part);
        }
        variances[channel] = squares / plan->rows;
        norm.scale[channel] = operand(call, 1)[channel] * inverse_deviation(&norm, variances[channel]);
    }
    norm.mean = means;
    if (!error) error = run_tasks(call, normalize_task, &norm, parts, plan->threads);
    free(norm.scale);
    return error;
}

/* The last operands are the mean, the variance and dy. The results are the gradients of the first three. */
XLA_FFI_Error *gluonjax_norm_gradient(XLA_FFI_CallFrame *call) {
    if (told_version(call)) return NULL;
    Norm norm = open_norm(call);
    if (!norm.scale) return out_of_memory(call);
    const NormPlan *plan = &norm.plan;
    const float *variances = operand(call, 4);
    int64_t parts = pieces(plan->rows, plan->part);
    norm.mean = operand(call, 3), norm.dy = operand(call, 5);
    for (int64_t channel = 0; channel < plan->channels; channel++)
        norm.scale[channel] = operand(call, 1)[channel] * inverse_deviation(&norm, variances[channel]);
    XLA_FFI_Error *error = run_tasks(call, head_sums_task, &norm, parts, plan->threads);
    for (int64_t channel = 0; channel < plan->channels; channel++) {
        double sum = 0, product = 0, inverse = inverse_deviation(&norm, variances[channel]);
        for (int64_t at = channel; at < parts * plan->channels; at += plan->channels)
            sum += norm.sums[at], product += norm.products[at];
        result(call, 1)[channel] = product * inverse, result(call, 2)[channel] = sum;
        norm.slope[channel] = product * inverse * inverse / plan->rows,
        norm.drift[channel] = sum / plan->rows;
    }
    if (!error) error = run_tasks(call, data_gradient_task, &norm, parts, plan->threads);
    free(norm.scale);
    return error;
}
