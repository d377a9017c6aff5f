/* All steps of one direction of a GRU, and their gradient. Its gates are reset, keep and candidate. */
#pragma once

#include "steps.h"

enum { GRU_GATES = 3 };

/* The operands are the projected inputs, the weight's panels, the two biases and the first state. The results
 * are the gates after their activations, which take the place of those inputs, the outputs, what the state
 * gave to each candidate before the reset, and room for one step's product.
 */
static void gru_steps(XLA_FFI_CallFrame *call, StepsPlan plan, int64_t first, int64_t count) {
    int64_t size = plan.size;
    const float *data_bias = operand(call, 2), *last = operand(call, 4) + first * size;
    float *product = result(call, 3) + GRU_GATES * first * size;
    for (int64_t step = 0; step < plan.steps; step++) {
        int64_t place = row_at(plan, step, first) * size;
        float *gates = result(call, 0) + GRU_GATES * place, *outputs = result(call, 1) + place;
        float *recalled = result(call, 2) + place;
        multiply(
            last, count, size, operand(call, 1), plan.panel, GRU_GATES * size, operand(call, 3), NULL, product
        );
        EACH_VECTOR (GRU_GATES) {
            Vector from_data[GRU_GATES], from_state[GRU_GATES];
            UNROLLED (int g = 0; g < GRU_GATES; g++) {
                Vector bias = load_first(data_bias + (g + 1) * size - lanes, lanes);
                from_data[g] = load_first(gates + gate + g * size, lanes) + bias;
                from_state[g] = load_first(product + gate + g * size, lanes);
            }
            Vector reset = sigmoid(from_data[0] + from_state[0]),
                   keep = sigmoid(from_data[1] + from_state[1]);
            Vector candidate = tanh_of(from_data[2] + reset * from_state[2]);
            store_first(gates + gate, lanes, reset);
            store_first(gates + gate + size, lanes, keep);
            store_first(gates + gate + 2 * size, lanes, candidate);
            store_first(recalled + at, lanes, from_state[2]);
            store_first(outputs + at, lanes, (1 - keep) * candidate + keep * load_first(last + at, lanes));
        }
        last = outputs;
    }
}

/* The operands are the outputs' gradient, the turned weight's panels, the gates, what was recalled, and the
 * state before each step. The results are the gradients of the projected inputs, the products and the first
 * state.
 */
static void gru_gradient_steps(XLA_FFI_CallFrame *call, StepsPlan plan, int64_t first, int64_t count) {
    int64_t size = plan.size;
    float *to_state = result(call, 2) + first * size;
    memset(to_state, 0, count * size * sizeof(float));
    for (int64_t step = plan.steps - 1; step >= 0; step--) {
        int64_t place = row_at(plan, step, first) * size;
        const float *heads = operand(call, 0) + place, *gates = operand(call, 2) + GRU_GATES * place;
        const float *recalled = operand(call, 3) + place, *earlier = operand(call, 4) + place;
        float *to_data = result(call, 0) + GRU_GATES * place,
              *to_product = result(call, 1) + GRU_GATES * place;
        EACH_VECTOR (GRU_GATES) {
            Vector reset = load_first(gates + gate, lanes), keep = load_first(gates + gate + size, lanes);
            Vector candidate = load_first(gates + gate + 2 * size, lanes);
            Vector doutput = load_first(heads + at, lanes) + load_first(to_state + at, lanes);
            Vector dcandidate = doutput * (1 - keep) * (1 - candidate * candidate);
            Vector dreset = dcandidate * load_first(recalled + at, lanes) * reset * (1 - reset);
            Vector dkeep = doutput * (load_first(earlier + at, lanes) - candidate) * keep * (1 - keep);
            store_first(to_data + gate, lanes, dreset);
            store_first(to_data + gate + size, lanes, dkeep);
            store_first(to_data + gate + 2 * size, lanes, dcandidate);
            store_first(to_product + gate, lanes, dreset);
            store_first(to_product + gate + size, lanes, dkeep);
            store_first(to_product + gate + 2 * size, lanes, dcandidate * reset);
            store_first(to_state + at, lanes, doutput * keep);
        }
        multiply(
            to_product, count, GRU_GATES * size, operand(call, 1), plan.panel, size, NULL, to_state, to_state
        );
    }
}

XLA_FFI_Error *gluonjax_gru(XLA_FFI_CallFrame *call) { return sweep(call, gru_steps); }
XLA_FFI_Error *gluonjax_gru_gradient(XLA_FFI_CallFrame *call) { return sweep(call, gru_gradient_steps); }
