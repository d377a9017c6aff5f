/* A 1x1 convolution and the depthwise one after it, as in MobileNet. `pairs.py` writes the plan.
 *
 * A task takes one panel of columns through both layers, for a band of lines. So what lies between the
 * layers, which is often the net's largest array, never leaves the cache.
 */
#pragma once

#include <string.h>

#include "calls.h"
#include "tiles.h"

/* Between the layers, a pixel has room for the widest panel. Images are often a multiple of seven wide. */
enum { PIXEL = MOST_VECTORS * LANES, PIXELS_IN_TILE = 7, PIXELS_IN_BLOCK = 192 };

typedef struct {
    int64_t size, kernel, stride, dilate, before, outputs;
} PairAxis;

typedef struct {
    int64_t threads, images, bands, channels, columns, panel;
    int64_t
        line; /* The pixels of a line between the layers, with its padding and the rest of its last tile. */
    PairAxis down, across;
    int64_t taps[]; /* How many pixels each is from the first. */
} PairPlan;

typedef struct {
    const float *weights, *bias;
    float low, high;
    int64_t columns;
} Layer;

/* The operands are the data, and then the panels and the bias of each layer. */
static Layer layer_of(XLA_FFI_CallFrame *call, int number, int64_t terms, int64_t column) {
    const PairPlan *plan = attribute(call, 0);
    const float *limits = (const float *)attribute(call, 1) + 2 * number;
    return (Layer){
        operand(call, 1 + 2 * number) + column * terms, operand(call, 2 + 2 * number) + column, limits[0],
        limits[1], least(plan->panel, plan->columns - column)
    };
}

static void pointwise_lines(const PairPlan *plan, Layer layer, const float *data, int64_t lines, float *to) {
    Block block = {
        .weights = layer.weights,
        .bias = layer.bias,
        .result = to,
        .columns = layer.columns,
        .data_step = 1,
        .weights_step = plan->panel,
        .ahead = plan->channels * plan->panel,
        .low = layer.low,
        .high = layer.high,
        .segments = 1,
        .segment = {{0, 0, plan->channels}},
    };
    const float *starts[PIXELS_IN_BLOCK];
    int64_t places[PIXELS_IN_BLOCK], count = 0, pixels = plan->across.size, channels = plan->channels;
    for (int64_t line = 0; line < lines; line++) {
        for (int64_t pixel = 0, first = line * plan->line; pixel < pixels; pixel++, data += channels) {
            starts[count] = data, places[count++] = (first + pixel) * PIXEL;
            if (count == PIXELS_IN_BLOCK) sum_block(DENSE, &block, count, starts, places), count = 0;
        }
    }
    sum_block(DENSE, &block, count, starts, places);
}

/* `stride` is a constant, so a tile's pixels are at fixed distances from one address. */
INLINE void depthwise_line(int stride, const PairPlan *plan, Layer layer, const float *data, float *to) {
    int64_t taps = plan->down.kernel * plan->across.kernel, columns = plan->columns, panel = plan->panel;
    Vector low = repeated(layer.low), high = repeated(layer.high);
    for (int64_t left = plan->across.outputs; left > 0; left -= PIXELS_IN_TILE) {
        for (int64_t at = 0, lanes = layer.columns; lanes > 0; at += LANES, lanes -= LANES) {
            Vector sum[PIXELS_IN_TILE], bias = load_first(layer.bias + at, lanes);
            UNROLLED (int pixel = 0; pixel < PIXELS_IN_TILE; pixel++) {
                __builtin_prefetch(to + (PIXELS_IN_TILE + pixel) * columns + at, 1);
                sum[pixel] = repeated(0);
            }
            for (int64_t tap = 0; tap < taps; tap++) {
                const float *met = data + plan->taps[tap] * PIXEL + at;
                Vector weight = load(layer.weights + tap * panel + at);
                UNROLLED (int pixel = 0; pixel < PIXELS_IN_TILE; pixel++)
                    sum[pixel] = VECTOR(fmadd)(load(met + pixel * stride * PIXEL), weight, sum[pixel]);
            }
            UNROLLED (int pixel = 0; pixel < PIXELS_IN_TILE; pixel++)
                if (pixel < left)
                    store_first(to + pixel * columns + at, lanes, clipped(sum[pixel] + bias, low, high));
        }
        data += PIXELS_IN_TILE * stride * PIXEL, to += PIXELS_IN_TILE * columns;
    }
}

static void pair_task(const void *context, int64_t number) {
    XLA_FFI_CallFrame *call = (XLA_FFI_CallFrame *)context;
    const PairPlan *plan = attribute(call, 0);
    const PairAxis down = plan->down, across = plan->across;
    int64_t panels = pieces(plan->columns, plan->panel), column = number % panels * plan->panel;
    int64_t band = number / panels % plan->bands, image = number / panels / plan->bands;
    int64_t first = down.outputs * band / plan->bands,
            count = down.outputs * (band + 1) / plan->bands - first;
    int64_t top = first * down.stride - down.before;
    int64_t lines = (count - 1) * down.stride + (down.kernel - 1) * down.dilate + 1,
            width = plan->line * PIXEL;
    _Alignas(Vector) float between[lines * width]; /* The plan keeps it within the size of a cache. */

    /* The band holds its padding, whose zeros make NaN of an infinite weight. */
    int64_t start = top < 0 ? -top : 0, end = least(lines, down.size - top);
    int64_t margin = across.before * PIXEL, filled = margin + across.size * PIXEL;
    for (int64_t line = 0; line < lines; line++) {
        memset(between + line * width, 0, (line < start || line >= end ? filled : margin) * sizeof(float));
        memset(between + line * width + filled, 0, (width - filled) * sizeof(float));
    }
    const float *data = operand(call, 0) + (image * down.size + top + start) * across.size * plan->channels;
    Layer layer = layer_of(call, 0, plan->channels, column);
    pointwise_lines(plan, layer, data, end - start, between + start * width + margin);

    layer = layer_of(call, 1, down.kernel * across.kernel, column);
    float *to = result(call, 0) + (image * down.outputs + first) * across.outputs * plan->columns + column;
    for (int64_t line = 0; line < count; line++, to += across.outputs * plan->columns) {
        if (across.stride == 1) depthwise_line(1, plan, layer, between + line * down.stride * width, to);
        else depthwise_line(2, plan, layer, between + line * down.stride * width, to);
    }
}

XLA_FFI_Error *gluonjax_pair(XLA_FFI_CallFrame *call) {
    if (told_version(call)) return NULL;
    const PairPlan *plan = attribute(call, 0);
    int64_t tasks = plan->images * plan->bands * pieces(plan->columns, plan->panel);
    return run_tasks(call, pair_task, call, tasks, plan->threads);
}
