/* All steps of one direction of an LSTM, and their gradient. */
#pragma once

#include "steps.h"

enum { GATES = 4 };

/* The operands are the projected inputs, the weight's panels, the bias and the two first states. The results
 * are the gates after their activations, which take the place of those inputs, the outputs and the memories.
 */
static void lstm_steps(XLA_FFI_CallFrame *call, StepsPlan plan, int64_t first, int64_t count) {
    int64_t size = plan.size;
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
        EACH_VECTOR (GATES) {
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
static void lstm_gradient_steps(XLA_FFI_CallFrame *call, StepsPlan plan, int64_t first, int64_t count) {
    int64_t size = plan.size;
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
        EACH_VECTOR (GATES) {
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

XLA_FFI_Error *gluonjax_lstm(XLA_FFI_CallFrame *call) { return sweep(call, lstm_steps); }
XLA_FFI_Error *gluonjax_lstm_gradient(XLA_FFI_CallFrame *call) { return sweep(call, lstm_gradient_steps); }
