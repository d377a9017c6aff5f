/* Copying a batch of matrices to another layout. `moves.py` writes the plan. */
#pragma once

#include "calls.h"

enum { LONGEST_SIDE = 256 };

/* Index i lies at i / period * by_period + i % period * within. */
typedef struct {
    int64_t period, by_period, within;
} Spacing;

typedef struct {
    int64_t count;
    Spacing source, target;
} Index;

/* In the source, columns lie side by side. In the target, a vector of them does too, or else one of rows. */
typedef struct {
    int64_t threads, transposes, matrices_in_task, rows_in_task, columns_in_task;
    Index matrix, row, column;
} MovePlan;

typedef struct {
    const MovePlan *plan;
    const float *source;
    float *target;
    int64_t row_tiles, column_tiles;
} Moves;

static void find_places(const Spacing *spacing, int64_t first, int64_t count, int64_t *places) {
    Spacing own = *spacing;
    int64_t start = first / own.period * own.by_period, at = first % own.period;
    for (int64_t index = 0; index < count; index++) {
        places[index] = start + at * own.within;
        if (++at == own.period) at = 0, start += own.by_period;
    }
}

INLINE void transpose_part(
    const float *source, const int64_t *from, int64_t rows, float *target, const int64_t *to, int64_t columns
) {
    Vector old[LANES], new[LANES];
    Mask wanted = first_lanes(columns);
    UNROLLED (int row = 0; row < LANES; row++)
        old[row] = row < rows ? load_some(source + from[row], wanted) : repeated(0);
    UNROLLED (int stage = 0; stage < STAGES; stage++) {
        UNROLLED (int at = 0; at < LANES / 2; at++)
            interleave(old[at], old[at + LANES / 2], &new[2 * at], &new[2 * at + 1]);
        UNROLLED (int at = 0; at < LANES; at++) old[at] = new[at];
    }
    UNROLLED (int column = 0; column < LANES; column++)
        if (column < columns) store_first(target + to[column], rows, old[column]);
}

/* A whole square gets code of its own, in which no row or column is tested. */
INLINE void transpose_square(
    const float *source, const int64_t *from, int64_t rows, float *target, const int64_t *to, int64_t columns
) {
    if (rows >= LANES && columns >= LANES) transpose_part(source, from, LANES, target, to, LANES);
    else transpose_part(source, from, rows, target, to, columns);
}

static void move_task(const void *context, int64_t number) {
    const Moves *moves = context;
    const MovePlan *plan = moves->plan;
    int64_t first_column = number % moves->column_tiles * plan->columns_in_task;
    int64_t first_row = number / moves->column_tiles % moves->row_tiles * plan->rows_in_task;
    int64_t first = number / moves->column_tiles / moves->row_tiles * plan->matrices_in_task;
    int64_t rows = least(plan->rows_in_task, plan->row.count - first_row);
    int64_t columns = least(plan->columns_in_task, plan->column.count - first_column);
    int64_t row_from[LONGEST_SIDE], row_to[LONGEST_SIDE], column_to[LONGEST_SIDE];
    find_places(&plan->row.source, first_row, rows, row_from);
    find_places(&plan->row.target, first_row, rows, row_to);
    find_places(&plan->column.target, first_column, columns, column_to);

    for (int64_t matrix = first; matrix < least(first + plan->matrices_in_task, plan->matrix.count);
         matrix++) {
        int64_t from, to;
        find_places(&plan->matrix.source, matrix, 1, &from);
        find_places(&plan->matrix.target, matrix, 1, &to);
        const float *source = moves->source + from + first_column;
        float *target = moves->target + to;
        if (!plan->transposes) {
            for (int64_t row = 0; row < rows; row++)
                for (int64_t column = 0, left = columns; left > 0; column += LANES, left -= LANES)
                    store_first(
                        target + row_to[row] + column_to[column], left,
                        load_first(source + row_from[row] + column, left)
                    );
            continue;
        }
        /* The inner loop runs along the longer side, where the processor can fetch ahead. */
        for (int64_t outer = 0; outer < least(rows, columns); outer += LANES) {
            for (int64_t inner = 0; inner < (rows > columns ? rows : columns); inner += LANES) {
                int64_t row = rows > columns ? inner : outer, column = rows > columns ? outer : inner;
                transpose_square(
                    source + column, row_from + row, rows - row, target + row_to[row], column_to + column,
                    columns - column
                );
            }
        }
    }
}

XLA_FFI_Error *gluonjax_moves(XLA_FFI_CallFrame *call) {
    if (told_version(call)) return NULL;
    const MovePlan *plan = attribute(call, 0);
    Moves moves = {
        .plan = plan,
        .source = operand(call, 0),
        .target = result(call, 0),
        .row_tiles = pieces(plan->row.count, plan->rows_in_task),
        .column_tiles = pieces(plan->column.count, plan->columns_in_task),
    };
    int64_t tasks = pieces(plan->matrix.count, plan->matrices_in_task) * moves.row_tiles * moves.column_tiles;
    return run_tasks(call, move_task, &moves, tasks, plan->threads);
}
