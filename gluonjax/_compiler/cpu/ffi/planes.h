/* Layers that leave the channels first, so that vectors run along each line. `planes.py` writes the plans. */
#pragma once

#include "calls.h"

typedef struct {
    int64_t threads, images, channels, plane, reach;
} ResponsePlan;

/* One plane of local response normalization, with the power -0.75. The reals are the offset and the scale. */
static void response_task(const void *context, int64_t number) {
    XLA_FFI_CallFrame *call = (XLA_FFI_CallFrame *)context;
    ResponsePlan plan = *(const ResponsePlan *)attribute(call, 0);
    const float *reals = attribute(call, 1), *x = operand(call, 0) + number * plan.plane;
    float *y = result(call, 0) + number * plan.plane, offset = reals[0], scale = reals[1];
    int64_t channel = number % plan.channels;
    int64_t first = -least(plan.reach, channel), last = least(plan.reach, plan.channels - 1 - channel);
    for (int64_t left = plan.plane; left > 0; x += LANES, y += LANES, left -= LANES) {
        Vector squares = repeated(0);
        for (int64_t at = first; at <= last; at++) {
            Vector near = load_first(x + at * plan.plane, left);
            squares += near * near;
        }
        Vector base = offset + scale * squares;
        store_first(y, left, load_first(x, left) / VECTOR(sqrt)(base * VECTOR(sqrt)(base)));
    }
}

XLA_FFI_Error *gluonjax_planes_response(XLA_FFI_CallFrame *call) {
    if (told_version(call)) return NULL;
    const ResponsePlan *plan = attribute(call, 0);
    return run_tasks(call, response_task, call, plan->images * plan->channels, plan->threads);
}

enum { LONGEST_LINE = 4096 };

typedef struct {
    int64_t size, kernel, stride, before, outputs;
} PoolAxis;

typedef struct {
    int64_t threads, planes, planes_in_task;
    PoolAxis depth, height, width;
} PoolPlan;

/* The inputs in an output's window start here, and `window_end` is just past them. */
INLINE int64_t window_start(PoolAxis axis, int64_t output) {
    return -least(axis.before - output * axis.stride, 0);
}
INLINE int64_t window_end(PoolAxis axis, int64_t output) {
    return least(output * axis.stride - axis.before + axis.kernel, axis.size);
}

/* The maxima of one line's windows. It holds its padding, and a vector may be read past its end. */
INLINE void pool_line(PoolAxis axis, const float *line, float *y) {
    int64_t in_vector = pieces(LANES, axis.stride);
    for (int64_t at = 0; at < axis.outputs; at += in_vector, line += in_vector * axis.stride) {
        Vector best = load(line);
        for (int64_t tap = 1; tap < axis.kernel; tap++) best = larger(load(line + tap), best);
        store_first(
            y + at, least(in_vector, axis.outputs - at), permuted(best, LANE_NUMBERS * (int32_t)axis.stride)
        );
    }
}

/* The lines of a window are reduced to one first, so the padding is never written out. */
static void pool_task(const void *context, int64_t number) {
    XLA_FFI_CallFrame *call = (XLA_FFI_CallFrame *)context;
    PoolPlan plan = *(const PoolPlan *)attribute(call, 0);
    PoolAxis depth = plan.depth, height = plan.height, width = plan.width;
    float line[LONGEST_LINE + LANES];
    for (int64_t at = 0; at < width.outputs * width.stride + width.kernel + LANES; at++)
        line[at] = -__builtin_inff();
    int64_t first = number * plan.planes_in_task, end = least(first + plan.planes_in_task, plan.planes);
    float *y = result(call, 0) + first * depth.outputs * height.outputs * width.outputs;
    for (int64_t plane = first; plane < end; plane++)
        for (int64_t frame = 0; frame < depth.outputs; frame++)
            for (int64_t row = 0; row < height.outputs; row++, y += width.outputs) {
                const float *x = operand(call, 0) + plane * depth.size * height.size * width.size;
                for (int64_t at = 0, left = width.size; left > 0; at += LANES, left -= LANES) {
                    Vector best = repeated(-__builtin_inff());
                    for (int64_t d = window_start(depth, frame); d < window_end(depth, frame); d++)
                        for (int64_t h = window_start(height, row); h < window_end(height, row); h++)
                            best =
                                larger(load_first(x + (d * height.size + h) * width.size + at, left), best);
                    store_first(line + width.before + at, left, best);
                }
                pool_line(width, line, y);
            }
}

XLA_FFI_Error *gluonjax_planes_maxima(XLA_FFI_CallFrame *call) {
    if (told_version(call)) return NULL;
    const PoolPlan *plan = attribute(call, 0);
    return run_tasks(call, pool_task, call, pieces(plan->planes, plan->planes_in_task), plan->threads);
}

enum { FILTERS_IN_TILE = LANES / 2 };

typedef struct {
    int64_t threads, images, filters, lines, width, by_image, by_line, terms;
    int64_t offsets[]; /* Where each weight of a filter meets the data, for an image's first output. */
} FewTermsPlan;

/* Two vectors of outputs for each filter. Inlined, GCC would keep the data on the stack, at half the speed.
 */
static __attribute__((noinline)) void add_terms(
    const FewTermsPlan *plan, const float *x, const float (*weights)[FILTERS_IN_TILE], const float *bias,
    Vector (*found)[2]
) {
    Vector low[FILTERS_IN_TILE], high[FILTERS_IN_TILE];
    UNROLLED (int at = 0; at < FILTERS_IN_TILE; at++) low[at] = high[at] = repeated(bias[at]);
    for (int64_t term = 0; term < plan->terms; term++) {
        Vector a = load(x + plan->offsets[term]), b = load(x + plan->offsets[term] + LANES);
        UNROLLED (int at = 0; at < FILTERS_IN_TILE; at++) {
            Vector weight = repeated(weights[term][at]);
            low[at] = VECTOR(fmadd)(weight, a, low[at]), high[at] = VECTOR(fmadd)(weight, b, high[at]);
        }
    }
    UNROLLED (int at = 0; at < FILTERS_IN_TILE; at++) found[at][0] = low[at], found[at][1] = high[at];
}

/* A few filters on one image. The operands are the padded data, the filters and the bias. */
static void few_terms_task(const void *context, int64_t number) {
    XLA_FFI_CallFrame *call = (XLA_FFI_CallFrame *)context;
    const FewTermsPlan *plan = attribute(call, 0);
    int64_t tiles = pieces(plan->filters, FILTERS_IN_TILE), image = number / tiles;
    int64_t first = number % tiles * FILTERS_IN_TILE, count = least(FILTERS_IN_TILE, plan->filters - first);
    int64_t terms = plan->terms, width = plan->width, plane = plan->lines * width;
    float weights[terms][FILTERS_IN_TILE], bias[FILTERS_IN_TILE];
    for (int64_t at = 0; at < FILTERS_IN_TILE; at++) {
        int64_t filter = first + least(at, count - 1);
        bias[at] = operand(call, 2)[filter];
        for (int64_t term = 0; term < terms; term++)
            weights[term][at] = operand(call, 1)[filter * terms + term];
    }
    for (int64_t line = 0; line < plan->lines; line++) {
        const float *x = operand(call, 0) + image * plan->by_image + line * plan->by_line;
        float *y = result(call, 0) + (image * plan->filters + first) * plane + line * width;
        for (int64_t left = width; left > 0; x += 2 * LANES, y += 2 * LANES, left -= 2 * LANES) {
            Vector sums[FILTERS_IN_TILE][2];
            add_terms(plan, x, weights, bias, sums);
            for (int64_t at = 0; at < count; at++)
                copy(y + at * plane, (float *)sums[at], least(left, 2 * LANES));
        }
    }
}

XLA_FFI_Error *gluonjax_planes_few_terms(XLA_FFI_CallFrame *call) {
    if (told_version(call)) return NULL;
    const FewTermsPlan *plan = attribute(call, 0);
    return run_tasks(
        call, few_terms_task, call, plan->images * pieces(plan->filters, FILTERS_IN_TILE), plan->threads
    );
}
