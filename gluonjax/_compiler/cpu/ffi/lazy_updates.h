/* An optimizer's rule on the rows that a gradient stores, in one pass. `lazy_updates.py` writes the plan.
 *
 * The rule comes as a list of steps, each of which fills one register from earlier ones. A register holds a
 * block of elements, so that choosing a step costs little beside doing it, and all of them stay in the cache.
 */
#pragma once

#include "rows.h"

enum { BLOCK = 128, VECTORS = BLOCK / LANES, FLOATS_IN_TASK = 1 << 13 };

/* In the order of `_OPERATIONS`. A truth value is 1 or 0. */
enum { ADD, SUBTRACT, MULTIPLY, DIVIDE, SQUARE, ROOT, NEGATE, ABSOLUTE, SIGN, ABOVE, BELOW, AT_MOST, SELECT };

typedef Vector Register[VECTORS];

typedef struct {
    int64_t operation, a, b, c;
} Step;

/* Registers from 0 on have the tables' rows, the gradient's, and the steps' results. Numbers come before. */
typedef struct {
    int64_t capacity, height, width, tables, numbers, steps;
    int64_t results[]; /* the register of each table's new rows; the steps follow */
} UpdatePlan;

typedef struct {
    XLA_FFI_CallFrame *call;
    const UpdatePlan *plan;
    int64_t stored, ids_in_task;
} Update;

/* Some columns of some rows. In a register they lie one after another. */
typedef struct {
    const int32_t *ids;
    int64_t rows, columns, width;
} Block;

INLINE Vector either(Integers holds, Vector yes, Vector no) {
    return (Vector)((holds & (Integers)yes) | (~holds & (Integers)no));
}

#define EACH(value)                                                                                          \
    UNROLLED (int at = 0; at < VECTORS; at++) to[at] = (value);                                              \
    break

INLINE void take_step(int64_t operation, Vector *to, const Vector *a, const Vector *b, const Vector *c) {
    Vector one = repeated(1);
    switch (operation) {
    case ADD:
        EACH (a[at] + b[at]);
    case SUBTRACT:
        EACH (a[at] - b[at]);
    case MULTIPLY:
        EACH (a[at] * b[at]);
    case DIVIDE:
        EACH (a[at] / b[at]);
    case SQUARE:
        EACH (a[at] * a[at]);
    case ROOT:
        EACH (VECTOR(sqrt)(a[at]));
    case NEGATE:
        EACH (-a[at]);
    case ABSOLUTE:
        EACH ((Vector)((Integers)a[at] & INT32_MAX));
    case SIGN:
        EACH (either(a[at] > 0, one, either(a[at] < 0, -one, a[at])));
    case ABOVE:
        EACH (zero_unless(a[at] > b[at], one));
    case BELOW:
        EACH (zero_unless(a[at] < b[at], one));
    case AT_MOST:
        EACH (zero_unless(a[at] <= b[at], one));
    case SELECT:
        EACH (either(a[at] != 0, c[at], b[at]));
    }
}

INLINE void read_block(Block block, const float *table, float *to) {
    if (block.width == 1)
        for (int64_t at = 0; at < block.rows; at++) to[at] = table[block.ids[at]];
    else
        for (int64_t at = 0; at < block.rows; at++)
            copy(to + at * block.columns, table + block.ids[at] * block.width, block.columns);
}

INLINE void write_block(Block block, float *table, const float *from) {
    if (block.width == 1)
        for (int64_t at = 0; at < block.rows; at++) table[block.ids[at]] = from[at];
    else
        for (int64_t at = 0; at < block.rows; at++)
            copy(table + block.ids[at] * block.width, from + at * block.columns, block.columns);
}

static void update_task(const void *context, int64_t number) {
    const Update *update = context;
    XLA_FFI_CallFrame *call = update->call;
    const UpdatePlan *plan = update->plan;
    int64_t tables = plan->tables, width = plan->width, rows_in_block = width < BLOCK ? BLOCK / width : 1;
    const Step *steps = (const Step *)(plan->results + tables);
    const int32_t *ids = (const int32_t *)operand(call, tables);
    const float *gradient = operand(call, tables + 1), *numbers = operand(call, tables + 2);
    RowsPlan ahead = {.ids = update->stored, .height = plan->height, .width = width};

    Register all[plan->numbers + tables + 1 + plan->steps], *registers = all + plan->numbers;
    for (int64_t place = -plan->numbers; place <= tables; place++)
        for (int at = 0; at < VECTORS; at++) registers[place][at] = repeated(place < 0 ? numbers[~place] : 0);

    int64_t end = least((number + 1) * update->ids_in_task, update->stored);
    for (int64_t first = number * update->ids_in_task; first < end; first += rows_in_block) {
        Block block = {ids + first, least(rows_in_block, end - first), 0, width};
        for (int64_t table = 0; table < tables && width > 1; table++)
            for (int64_t at = 0; at < block.rows; at++)
                ask_ahead(ahead, result(call, table), ids, first + at);
        for (int64_t column = 0; column < width; column += BLOCK) {
            block.columns = least(BLOCK, width - column);
            for (int64_t table = 0; table < tables; table++)
                read_block(block, result(call, table) + column, (float *)registers[table]);
            copy((float *)registers[tables], gradient + first * width + column, block.rows * block.columns);
            for (int64_t at = 0; at < plan->steps; at++) {
                Step step = steps[at];
                Vector *to = registers[tables + 1 + at];
                take_step(step.operation, to, registers[step.a], registers[step.b], registers[step.c]);
            }
            for (int64_t table = 0; table < tables; table++)
                write_block(block, result(call, table) + column, (float *)registers[plan->results[table]]);
        }
    }
}

/* The ids are distinct, so threads never share a row. The padding comes last. */
XLA_FFI_Error *gluonjax_lazy_update(XLA_FFI_CallFrame *call) {
    if (told_version(call)) return NULL;
    const UpdatePlan *plan = attribute(call, 0);
    const int32_t *ids = (const int32_t *)operand(call, plan->tables);
    Update update = {call, plan, 0, pieces(FLOATS_IN_TASK, plan->width + 3)};
    while (update.stored < plan->capacity && (uint64_t)ids[update.stored] < (uint64_t)plan->height)
        update.stored++;
    int64_t tasks = pieces(update.stored, update.ids_in_task);
    return tasks ? run_tasks(call, update_task, &update, tasks, pieces(tasks, 2)) : NULL;
}
