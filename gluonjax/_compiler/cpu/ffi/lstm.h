/* All steps of one direction of an LSTM, and their gradient. `lstm.py` writes the plan.
 *
 * A task takes some of the sequences from their first step to their last, so threads never wait for each
 * other.
 */
#pragma once

#include <string.h>

#include "calls.h"
#include "tiles.h"

enum { GATES = 4, MOST_SEQUENCES = 96, DEPTH = 256 };

typedef struct {
    int64_t threads, steps, batch, size, reverse, panel;
} LstmPlan;

typedef struct {
    LstmPlan plan;
    XLA_FFI_CallFrame *call;
    int64_t tasks;
} Lstm;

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
INLINE int64_t row_at(LstmPlan plan, int64_t number, int64_t first) {
    return (plan.reverse ? plan.steps - 1 - number : number) * plan.batch + first;
}

#define EACH_VECTOR()                                                                                        \
    for (int64_t row = 0; row < count; row++)                                                                \
        for (int64_t at = row * size, gate = GATES * at, lanes = size; lanes > 0;                            \
             at += LANES, gate += LANES, lanes -= LANES)

/* The operands are the projected inputs, the weight's panels, the bias and the two first states. The results
 * are the gates after their activations, which take the place of those inputs, the outputs and the memories.
 */
static void forward_task(const void *context, int64_t number) {
    const Lstm *lstm = context;
    XLA_FFI_CallFrame *call = lstm->call;
    LstmPlan plan = lstm->plan;
    int64_t size = plan.size, first = plan.batch * number / lstm->tasks;
    int64_t count = plan.batch * (number + 1) / lstm->tasks - first;
    const float *last_output = operand(call, 3) + first * size,
                *last_memory = operand(call, 4) + first * size;
    for (int64_t step = 0; step < plan.steps; step++) {
        int64_t place = row_at(plan, step, first) * size;
        float *gates = result(call, 0) + GATES * place, *outputs = result(call, 1) + place;
        float *memories = result(call, 2) + place;
        multiply(
            last_output, count, size, operand(call, 1), plan.panel, GATES * size, operand(call, 2), gates,
            gates
        );
        EACH_VECTOR () {
            Vector open[GATES];
            UNROLLED (int g = 0; g < GATES; g++) {
                Vector sum = load_first(gates + gate + g * size, lanes);
                open[g] = g == 2 ? tanh_of(sum) : sigmoid(sum);
            }
            UNROLLED (int g = 0; g < GATES; g++) store_first(gates + gate + g * size, lanes, open[g]);
            Vector memory = open[1] * load_first(last_memory + at, lanes) + open[0] * open[2];
            store_first(memories + at, lanes, memory);
            store_first(outputs + at, lanes, open[3] * tanh_of(memory));
        }
        last_output = outputs, last_memory = memories;
    }
}

/* The operands are the outputs' gradient, the turned weight's panels, the gates, the memories, the first
 * memory and the last one's gradient. The results are the gradients of the projected inputs and the two first
 * states.
 */
static void backward_task(const void *context, int64_t number) {
    const Lstm *lstm = context;
    XLA_FFI_CallFrame *call = lstm->call;
    LstmPlan plan = lstm->plan;
    int64_t size = plan.size, first = plan.batch * number / lstm->tasks;
    int64_t count = plan.batch * (number + 1) / lstm->tasks - first;
    float *to_output = result(call, 1) + first * size, *to_memory = result(call, 2) + first * size;
    memset(to_output, 0, count * size * sizeof(float));
    memcpy(to_memory, operand(call, 5) + first * size, count * size * sizeof(float));
    for (int64_t step = plan.steps - 1; step >= 0; step--) {
        int64_t place = row_at(plan, step, first) * size;
        const float *heads = operand(call, 0) + place, *gates = operand(call, 2) + GATES * place;
        const float *memories = operand(call, 3) + place;
        const float *earlier =
            step ? operand(call, 3) + row_at(plan, step - 1, first) * size : operand(call, 4) + first * size;
        float *to_gates = result(call, 0) + GATES * place;
        EACH_VECTOR () {
            Vector enter = load_first(gates + gate, lanes), forget = load_first(gates + gate + size, lanes);
            Vector candidate = load_first(gates + gate + 2 * size, lanes);
            Vector leave = load_first(gates + gate + 3 * size, lanes);
            Vector shown = tanh_of(load_first(memories + at, lanes));
            Vector doutput = load_first(heads + at, lanes) + load_first(to_output + at, lanes);
            Vector dmemory = load_first(to_memory + at, lanes) + doutput * leave * (1 - shown * shown);
            Vector dforget = dmemory * load_first(earlier + at, lanes);
            store_first(to_gates + gate, lanes, dmemory * candidate * enter * (1 - enter));
            store_first(to_gates + gate + size, lanes, dforget * forget * (1 - forget));
            store_first(to_gates + gate + 2 * size, lanes, dmemory * enter * (1 - candidate * candidate));
            store_first(to_gates + gate + 3 * size, lanes, doutput * shown * leave * (1 - leave));
            store_first(to_memory + at, lanes, dmemory * forget);
        }
        multiply(to_gates, count, GATES * size, operand(call, 1), plan.panel, size, NULL, NULL, to_output);
    }
}

static XLA_FFI_Error *sweep(XLA_FFI_CallFrame *call, Task *task) {
    if (told_version(call)) return NULL;
    Lstm lstm = {.plan = *(const LstmPlan *)attribute(call, 0), .call = call};
    /* Each task reads the whole weight at every step, so the fewer the better. Their number changes no sum.
     */
    int64_t threads = least(lstm.plan.threads, threads_of(call));
    lstm.tasks = least(threads * pieces(lstm.plan.batch, threads * MOST_SEQUENCES), lstm.plan.batch);
    return run_tasks(call, task, &lstm, lstm.tasks, threads);
}

XLA_FFI_Error *gluonjax_lstm(XLA_FFI_CallFrame *call) { return sweep(call, forward_task); }
XLA_FFI_Error *gluonjax_lstm_gradient(XLA_FFI_CallFrame *call) { return sweep(call, backward_task); }
