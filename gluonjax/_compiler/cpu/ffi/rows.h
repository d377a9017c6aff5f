/* Reading and writing the rows of a table by their ids. `rows.py` writes the plan.
 *
 * Each row of a large table has to come from memory, so these loops ask for rows well before they need them.
 */
#pragma once

#include "calls.h"

enum { AHEAD = 24, FLOATS_IN_LINE = 16, FLOATS_ASKED = 64, IDS_IN_TASK = 1024 };

typedef struct {
    int64_t threads, ids, height, width, clips, adds;
} RowsPlan;

/* The row that an id stands for, or -1 for none. */
INLINE int64_t row_of(RowsPlan plan, int64_t id) {
    if ((uint64_t)id < (uint64_t)plan.height) return id;
    return !plan.clips ? -1 : id < 0 ? 0 : plan.height - 1;
}

INLINE void ask_ahead(RowsPlan plan, const float *table, const int32_t *ids, int64_t at) {
    if (at + AHEAD >= plan.ids || (uint64_t)ids[at + AHEAD] >= (uint64_t)plan.height) return;
    const float *row = table + ids[at + AHEAD] * plan.width;
    int64_t asked = least(plan.width, FLOATS_ASKED); /* the processor follows a longer row by itself */
    for (int64_t column = 0; column < asked; column += FLOATS_IN_LINE) __builtin_prefetch(row + column);
}

static void take_task(const void *context, int64_t number) {
    XLA_FFI_CallFrame *call = (XLA_FFI_CallFrame *)context;
    RowsPlan plan = *(const RowsPlan *)attribute(call, 0);
    Vector fill = repeated(*(const float *)attribute(call, 1));
    const float *table = operand(call, 0);
    const int32_t *ids = (const int32_t *)operand(call, 1);
    int64_t first = number * IDS_IN_TASK, end = least(first + IDS_IN_TASK, plan.ids);
    float *to = result(call, 0) + first * plan.width;
    for (int64_t at = first; at < end; at++, to += plan.width) {
        ask_ahead(plan, table, ids, at);
        int64_t row = row_of(plan, ids[at]);
        for (int64_t column = 0, left = plan.width; left > 0; column += LANES, left -= LANES)
            store_first(
                to + column, left, row < 0 ? fill : load_first(table + row * plan.width + column, left)
            );
    }
}

static void put_task(const void *context, int64_t number) {
    XLA_FFI_CallFrame *call = (XLA_FFI_CallFrame *)context;
    RowsPlan plan = *(const RowsPlan *)attribute(call, 0);
    const int32_t *ids = (const int32_t *)operand(call, 1);
    const float *from = operand(call, 2);
    float *table = result(call, 0);
    for (int64_t at = 0; at < plan.ids; at++, from += plan.width) {
        ask_ahead(plan, table, ids, at);
        int64_t row = row_of(plan, ids[at]);
        if (row < 0) continue;
        float *to = table + row * plan.width;
        if (plan.adds) add_to(to, from, plan.width);
        else copy(to, from, plan.width);
    }
}

XLA_FFI_Error *gluonjax_rows_take(XLA_FFI_CallFrame *call) {
    if (told_version(call)) return NULL;
    const RowsPlan *plan = attribute(call, 0);
    return run_tasks(call, take_task, call, pieces(plan->ids, IDS_IN_TASK), plan->threads);
}

/* Ids may repeat, so one thread takes them in order. */
XLA_FFI_Error *gluonjax_rows_put(XLA_FFI_CallFrame *call) {
    return told_version(call) ? NULL : run_tasks(call, put_task, call, 1, 1);
}
