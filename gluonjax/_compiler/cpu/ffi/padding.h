/* Zero times an infinity or a NaN is NaN. `sums.h` skips the padding's zeros, so this puts those NaNs in.
 *
 * One array is a filter, or its gradient, and the other has a convolution's outputs, or theirs. The result is
 * changed in place, and the other array is what the padding multiplies. `padding.py` writes the plan.
 */
#pragma once

#include "calls.h"

enum { SPATIAL_AXES = 3, SCANNED_IN_TASK = 1 << 15 };

/* Either array has a matrix for each filter: positions, by images or by inputs. */
typedef struct {
    int64_t by_filter, by_position, copies, by_copy, positions;
    int64_t sizes[SPATIAL_AXES];
    int64_t steps[SPATIAL_AXES]; /* How far the next position along each axis moves in the padded data. */
} Side;

typedef struct {
    int64_t filters, before[SPATIAL_AXES], sizes[SPATIAL_AXES];
    Side result, factor;
} PaddingPlan;

typedef struct {
    const float *values;
    int64_t count;
    _Atomic int is_found;
} Search;

static void search_task(const void *context, int64_t number) {
    Search *search = (Search *)context;
    const float *values = search->values + number * SCANNED_IN_TASK;
    int64_t count = least(SCANNED_IN_TASK, search->count - number * SCANNED_IN_TASK);
    Integers found = {0};
    for (int64_t at = 0; at < count; at += LANES)
        found |= (Integers)(load_first(values + at, count - at) * 0);
    if (sum_of_lanes((Vector)found) != 0) search->is_found = 1;
}

static int meets_padding(const PaddingPlan *plan, int64_t in_result, int64_t in_factor) {
    for (int axis = SPATIAL_AXES - 1; axis >= 0; axis--) {
        int64_t place = in_result % plan->result.sizes[axis] * plan->result.steps[axis] +
                        in_factor % plan->factor.sizes[axis] * plan->factor.steps[axis] - plan->before[axis];
        if (place < 0 || place >= plan->sizes[axis]) return 1;
        in_result /= plan->result.sizes[axis], in_factor /= plan->factor.sizes[axis];
    }
    return 0;
}

static int is_finite_at(Side side, const float *values, int64_t position) {
    for (int64_t copy = 0; copy < side.copies; copy++)
        if (!__builtin_isfinite(values[position * side.by_position + copy * side.by_copy])) return 0;
    return 1;
}

static void spoil_task(const void *context, int64_t filter) {
    XLA_FFI_CallFrame *call = (XLA_FFI_CallFrame *)context;
    const PaddingPlan *plan = attribute(call, 0);
    Side own = plan->result;
    float *sums = result(call, 0) + filter * own.by_filter;
    for (int64_t source = 0; source < plan->factor.positions; source++) {
        if (is_finite_at(plan->factor, operand(call, 1) + filter * plan->factor.by_filter, source)) continue;
        for (int64_t target = 0; target < own.positions; target++) {
            if (!meets_padding(plan, target, source)) continue;
            for (int64_t copy = 0; copy < own.copies; copy++)
                sums[target * own.by_position + copy * own.by_copy] = __builtin_nanf("");
        }
    }
}

XLA_FFI_Error *gluonjax_padding(XLA_FFI_CallFrame *call) {
    if (told_version(call)) return NULL;
    const PaddingPlan *plan = attribute(call, 0);
    Search search = {operand(call, 1), plan->filters * plan->factor.positions * plan->factor.copies, 0};
    int64_t tasks = pieces(search.count, SCANNED_IN_TASK);
    XLA_FFI_Error *error = run_tasks(call, search_task, &search, tasks, tasks);
    return error || !search.is_found ? error
                                     : run_tasks(call, spoil_task, call, plan->filters, plan->filters);
}
