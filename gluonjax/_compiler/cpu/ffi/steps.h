/* What the recurrent layers share, which take all steps of one direction in one call. `steps.py` writes the
 * plan.
 *
 * A task takes some of the sequences from their first step to their last, so threads never wait for each
 * other.
 */
#pragma once

#include <string.h>

#include "calls.h"
#include "tiles.h"

enum { MOST_SEQUENCES = 96, DEPTH = 256 };

typedef struct {
    int64_t threads, steps, batch, size, reverse, panel;
} StepsPlan;

/* Takes `count` sequences, from number `first` on, through all steps. */
typedef void Sequences(XLA_FFI_CallFrame *call, StepsPlan plan, int64_t first, int64_t count);

typedef struct {
    Sequences *take;
    StepsPlan plan;
    XLA_FFI_CallFrame *call;
    int64_t tasks;
} Steps;

/* 1 / (1 + exp(-x)). Below -87 that would be subnormal, and is 0. */
INLINE Vector sigmoid(Vector x) { return zero_unless(~(x < -87), 1 / (2 + exp_minus_one(-x))); }

INLINE Vector tanh_of(Vector x) {
    Vector grown = exp_minus_one(x + x);
    return grown / (grown + 2);
}

/* result = rows @ panels + bias + residual, where the last two may be null. */
static void multiply(
    const float *rows, int64_t count, int64_t terms, const float *panels, int64_t panel, int64_t columns,
    const float *bias, const float *residual, float *result
) {
    const float *starts[MOST_SEQUENCES];
    int64_t places[MOST_SEQUENCES];
    for (int64_t row = 0; row < count; row++) starts[row] = rows + row * terms, places[row] = row * columns;
    Block block = {
        .data_step = 1,
        .weights_step = panel,
        .segments = 1,
        .low = -__builtin_inff(),
        .high = __builtin_inff()
    };
    for (int64_t column = 0; column < columns; column += panel) {
        block.weights = panels + column * terms, block.columns = least(panel, columns - column);
        block.result = result + column, block.residual = residual ? residual + column : NULL;
        for (int64_t first = 0; first < terms; first += DEPTH) {
            block.adds_to_result = first > 0, block.bias = bias && !first ? bias + column : NULL;
            block.segment[0] = (Segment){first, first * panel, least(DEPTH, terms - first)};
            block.ahead = block.segment[0].length * panel;
            sum_block(DENSE, &block, count, starts, places);
        }
    }
}

/* The row that a task's first sequence has at its step `number`, in arrays that hold all steps. */
INLINE int64_t row_at(StepsPlan plan, int64_t number, int64_t first) {
    return (plan.reverse ? plan.steps - 1 - number : number) * plan.batch + first;
}

#define EACH_VECTOR(gates)                                                                                   \
    for (int64_t row = 0; row < count; row++)                                                                \
        for (int64_t at = row * size, gate = gates * at, lanes = size; lanes > 0;                            \
             at += LANES, gate += LANES, lanes -= LANES)

static void steps_task(const void *context, int64_t number) {
    const Steps *steps = context;
    int64_t first = steps->plan.batch * number / steps->tasks;
    steps->take(steps->call, steps->plan, first, steps->plan.batch * (number + 1) / steps->tasks - first);
}

static XLA_FFI_Error *sweep(XLA_FFI_CallFrame *call, Sequences *take) {
    if (told_version(call)) return NULL;
    Steps steps = {.take = take, .plan = *(const StepsPlan *)attribute(call, 0), .call = call};
    /* Each task reads the whole weight at every step, so the fewer the better. Their number changes no sum.
     */
    int64_t threads = least(steps.plan.threads, threads_of(call));
    steps.tasks = least(threads * pieces(steps.plan.batch, threads * MOST_SEQUENCES), steps.plan.batch);
    return run_tasks(call, steps_task, &steps, steps.tasks, threads);
}
