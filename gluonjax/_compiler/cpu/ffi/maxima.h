/* Max pooling's gradient, which goes to the first maximum of each window. `pooling.py` writes the plan. */
#pragma once

#include <string.h>

#include "calls.h"

typedef struct {
    int64_t size, kernel, stride, before, outputs;
} Axis;

typedef struct {
    int64_t threads, batch, channels;
    int64_t width; /* A task has this many channels of one image, so no two add to the same place. */
    Axis axes[3];
} MaximaPlan;

typedef struct {
    const MaximaPlan *plan;
    const float *x, *y, *dy;
    float *dx;
} Maxima;

typedef struct {
    int64_t first, end, starts_in_padding;
} Range;

INLINE Range window_of(Axis axis, int64_t output) {
    int64_t first = output * axis.stride - axis.before;
    return (Range){first < 0 ? 0 : first, least(first + axis.kernel, axis.size), first < 0};
}

#define EACH(at, range) for (int64_t at = range.first; at < range.end; at++)

/* For one vector of channels. `input` is its place in the image's first pixel. */
INLINE void send_to_first(Maxima maxima, const Range *window, int64_t input, int64_t output, int64_t lanes) {
    int64_t height = maxima.plan->axes[1].size, width = maxima.plan->axes[2].size,
            channels = maxima.plan->channels;
    Vector sought = load_first(maxima.y + output, lanes), slope = load_first(maxima.dy + output, lanes);
    if (window[0].starts_in_padding || window[1].starts_in_padding || window[2].starts_in_padding)
        sought = nan_if(sought == -__builtin_inff(), sought); /* the padding is then the first maximum */
    EACH (frame, window[0])
        EACH (row, window[1])
            EACH (column, window[2]) {
                int64_t at = input + ((frame * height + row) * width + column) * channels;
                Integers wins = load_first(maxima.x + at, lanes) == sought;
                store_first(
                    maxima.dx + at, lanes, load_first(maxima.dx + at, lanes) + zero_unless(wins, slope)
                );
                sought = nan_if(wins, sought); /* which nothing else will equal */
            }
}

static void maxima_task(const void *context, int64_t number) {
    const Maxima maxima = *(const Maxima *)context;
    const Axis deep = maxima.plan->axes[0], down = maxima.plan->axes[1], across = maxima.plan->axes[2];
    int64_t channels = maxima.plan->channels, width = maxima.plan->width, bands = pieces(channels, width);
    int64_t image = number / bands, first = number % bands * width, count = least(width, channels - first);
    int64_t pixels = deep.size * down.size * across.size, input = image * pixels * channels + first;
    int64_t output = image * deep.outputs * down.outputs * across.outputs * channels + first;
    if (bands == 1) memset(maxima.dx + input, 0, pixels * channels * sizeof(float));
    else
        for (int64_t at = 0; at < pixels; at++)
            memset(maxima.dx + input + at * channels, 0, count * sizeof(float));

    for (int64_t frame = 0; frame < deep.outputs; frame++) {
        for (int64_t row = 0; row < down.outputs; row++) {
            for (int64_t column = 0; column < across.outputs; column++, output += channels) {
                Range window[] = {window_of(deep, frame), window_of(down, row), window_of(across, column)};
                for (int64_t at = 0; at < count; at += LANES)
                    send_to_first(maxima, window, input + at, output + at, count - at);
            }
        }
    }
}

XLA_FFI_Error *gluonjax_maxima(XLA_FFI_CallFrame *call) {
    if (told_version(call)) return NULL;
    const MaximaPlan *plan = attribute(call, 0);
    Maxima maxima = {plan, operand(call, 0), operand(call, 1), operand(call, 2), result(call, 0)};
    return run_tasks(
        call, maxima_task, &maxima, plan->batch * pieces(plan->channels, plan->width), plan->threads
    );
}
