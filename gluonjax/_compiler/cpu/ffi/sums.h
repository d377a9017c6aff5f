/* Sums of products over sliding windows: convolutions, their gradients and matrix products.
 *
 *     result[row, column] = the sum over terms of data[row + term] * weights[term, column]
 *
 * Rows and terms each run over several axes. Along an axis, the rows that have the same terms form a run,
 * so padding is never read. One run from each axis makes a box. `sums.py` writes these structures.
 */
#pragma once

#include "calls.h"
#include "moves.h"
#include "tiles.h"

enum { AXES = 5, MOST_CHUNK = 192 };

typedef struct {
    int64_t rows, terms, data, weights, result; /* The last three are where its first row and term are. */
} Run;

typedef struct {
    int64_t first_run, runs, data_by_row, result_by_row, data_by_term, weights_by_term;
} Sweep;

typedef struct {
    int64_t threads;
    int64_t kind, lanes_in_group;
    int64_t groups, columns, data_by_group;
    int64_t panel, weights_by_panel; /* A group's weights come in panels of this many columns. */
    int64_t chunk, depth;            /* A task has so many rows, and adds up so many terms at a time. */
    int64_t panels_first;            /* Whether tasks that follow each other share rows, or else weights. */
    int64_t plane;                   /* If not 0, the result's columns lie this far apart. */
    int64_t has_bias, has_residual;
    Sweep sweeps[AXES];
    Run runs[];
} SumPlan;

typedef struct {
    const SumPlan *plan;
    const float *data, *weights, *bias, *residual, *limits;
    float *result;
    int64_t boxes, panels;
    int64_t *chunks_before; /* For each box, and one more. */
} Sums;

typedef struct {
    int64_t count, at, first, second; /* The last two are its steps. */
} Loop;

/* Nested loops, the innermost first, that move through two arrays. */
typedef struct {
    int depth;
    int64_t total, first, second; /* How many turns there are, and the present one's places. */
    Loop loops[AXES];
} Walk;

/* Loops that continue each other become one. */
INLINE void enclose(Walk *walk, int64_t count, int64_t first, int64_t second) {
    walk->total *= count;
    if (count <= 1) return;
    if (walk->depth) {
        Loop *inner = &walk->loops[walk->depth - 1];
        if (inner->count * inner->first == first && inner->count * inner->second == second) {
            inner->count *= count;
            return;
        }
    }
    walk->loops[walk->depth++] = (Loop){count, 0, first, second};
}

static void advance(Walk *walk, int64_t steps) {
    for (int level = 0; steps && level < walk->depth; level++) {
        Loop *loop = &walk->loops[level];
        int64_t at = loop->at + steps;
        steps = at < loop->count ? 0 : at == loop->count ? 1 : at / loop->count;
        at -= steps * loop->count;
        walk->first += (at - loop->at) * loop->first;
        walk->second += (at - loop->at) * loop->second;
        loop->at = at;
    }
}

INLINE int64_t left_in_line(const Walk *walk) {
    return walk->depth ? walk->loops[0].count - walk->loops[0].at : 1;
}

/* The rows go through the data and the result, and the terms through the data and the weights. */
static void open_box(const SumPlan *plan, int64_t box, Walk *rows, Walk *terms) {
    *rows = *terms = (Walk){.total = 1};
    for (int axis = AXES - 1; axis >= 0; axis--) {
        const Sweep *sweep = &plan->sweeps[axis];
        const Run *run = &plan->runs[sweep->first_run];
        if (sweep->runs > 1) run += box % sweep->runs, box /= sweep->runs;
        enclose(rows, run->rows, sweep->data_by_row, sweep->result_by_row);
        enclose(terms, run->terms, sweep->data_by_term, sweep->weights_by_term);
        rows->first += run->data, rows->second += run->result, terms->second += run->weights;
    }
}

static int64_t box_of(const Sums *sums, int64_t chunk) {
    int64_t low = 0, high = sums->boxes;
    while (high - low > 1) {
        int64_t middle = (low + high) / 2;
        if (sums->chunks_before[middle] <= chunk) low = middle;
        else high = middle;
    }
    return low;
}

/* Take up to `most` terms from the walk, and say how many. */
static int64_t fill_block(Block *block, Walk *terms, int64_t most) {
    int64_t taken = 0;
    for (block->segments = 0; taken < most && block->segments < MOST_SEGMENTS; block->segments++) {
        Segment *segment = &block->segment[block->segments];
        segment->data = terms->first, segment->weights = terms->second;
        taken += segment->length = least(left_in_line(terms), most - taken);
        advance(terms, segment->length);
    }
    return taken;
}

/* Rows that were `found` in a task's own memory go to a result whose columns are `plane` apart. */
static void write_planes(
    const float *sums, const int64_t *found, int64_t count, int64_t columns, float *result,
    const int64_t *places, int64_t plane
) {
    /* Planes are often a multiple of 4 KB apart, and would collide in the cache if they were written in
     * turns. */
    _Alignas(Vector) float lines[LANES * MOST_CHUNK];
    int64_t starts[LANES];
    for (int at = 0; at < LANES; at++) starts[at] = at * MOST_CHUNK;
    for (int64_t row = 0, rows; row < count; row += rows) {
        /* Places only rise, so the last of some rows tells whether they all lie side by side. */
        for (rows = count - row; places[row + rows - 1] != places[row] + rows - 1;) rows--;
        for (int64_t column = 0; column < columns; column += LANES) {
            for (int64_t at = 0; at < rows; at += LANES)
                transpose_square(
                    sums + column, found + row + at, rows - at, lines + at, starts, columns - column
                );
            for (int64_t at = 0; at < least(LANES, columns - column); at++)
                copy(result + (column + at) * plane + places[row], lines + starts[at], rows);
        }
    }
}

/* Where the walk's next `count` rows are, in the data and in the result. */
static void find_rows(Walk *rows, int64_t count, const float *data, const float **starts, int64_t *places) {
    for (int64_t row = 0; row < count;) {
        int64_t length = least(left_in_line(rows), count - row);
        Loop line = rows->loops[0];
        for (int64_t step = 0, from = rows->first, to = rows->second; step < length; step++, row++)
            starts[row] = data + from + step * line.first, places[row] = to + step * line.second;
        advance(rows, length);
    }
}

/* One chunk of rows, times one panel. */
static void sum_task(const void *context, int64_t number) {
    const Sums *sums = context;
    const SumPlan *plan = sums->plan;
    int64_t chunks = sums->chunks_before[sums->boxes], panels = plan->groups * sums->panels;
    int64_t chunk = plan->panels_first ? number / panels : number % chunks;
    int64_t panel = plan->panels_first ? number % panels : number / chunks;
    int64_t group = panel / sums->panels, column = panel % sums->panels * plan->panel;
    int64_t box = box_of(sums, chunk), first = (chunk - sums->chunks_before[box]) * plan->chunk;
    Walk rows, terms;
    open_box(plan, box, &rows, &terms);

    const float *data = sums->data + group * plan->data_by_group + (has_own_data(plan->kind) ? column : 0);
    const float *starts[MOST_CHUNK];
    int64_t places[MOST_CHUNK], count = least(plan->chunk, rows.total - first);
    advance(&rows, first);
    find_rows(&rows, count, data, starts, places);

    Block block;
    block.columns = least(plan->panel, plan->columns - column);
    column += group * plan->columns;
    block.weights = sums->weights + panel * plan->weights_by_panel;
    block.bias = sums->bias ? sums->bias + column : NULL;
    block.residual = sums->residual ? sums->residual + column : NULL;
    _Alignas(Vector) float own[MOST_CHUNK * MOST_VECTORS * LANES];
    int64_t own_places[MOST_CHUNK];
    for (int64_t row = 0; plan->plane && row < count; row++) own_places[row] = row * plan->panel;
    block.result = plan->plane ? own : sums->result + column;
    block.data_step = terms.loops[0].first, block.weights_step = terms.loops[0].second;
    block.adds_to_result = 0;
    block.weights_by_column = plan->weights_by_panel / plan->panel;
    block.lanes_in_group = plan->lanes_in_group;
    int64_t left = terms.total, depth = left > plan->depth ? pieces(left, pieces(left, plan->depth)) : left;
    do {
        int64_t taken = fill_block(&block, &terms, least(left, depth));
        left -= taken;
        block.low = left ? -__builtin_inff() : sums->limits[0];
        block.high = left ? __builtin_inff() : sums->limits[1];
        block.ahead = taken * block.weights_step;
        sum_block(plan->kind, &block, count, starts, plan->plane ? own_places : places);
        block.adds_to_result = 1, block.bias = NULL;
    } while (left);
    if (plan->plane)
        write_planes(
            own, own_places, count, block.columns, sums->result + column * plan->plane, places, plan->plane
        );
}

XLA_FFI_Error *gluonjax_sums(XLA_FFI_CallFrame *call) {
    if (told_version(call)) return NULL;
    const SumPlan *plan = attribute(call, 0);
    Sums sums = {
        .plan = plan,
        .data = operand(call, 0),
        .weights = operand(call, 1),
        .bias = plan->has_bias ? operand(call, 2) : NULL,
        .residual = plan->has_residual ? operand(call, 2 + plan->has_bias) : NULL,
        .limits = attribute(call, 1),
        .result = result(call, 0),
        .boxes = 1,
        .panels = pieces(plan->columns, plan->panel),
    };
    for (int axis = 0; axis < AXES; axis++) sums.boxes *= plan->sweeps[axis].runs;
    if (!(sums.chunks_before = malloc((sums.boxes + 1) * sizeof(int64_t)))) return out_of_memory(call);
    sums.chunks_before[0] = 0;
    for (int64_t box = 0; box < sums.boxes; box++) {
        Walk rows, terms;
        open_box(plan, box, &rows, &terms);
        sums.chunks_before[box + 1] = sums.chunks_before[box] + pieces(rows.total, plan->chunk);
    }
    int64_t tasks = sums.chunks_before[sums.boxes] * plan->groups * sums.panels;
    XLA_FFI_Error *error = run_tasks(call, sum_task, &sums, tasks, plan->threads);
    free(sums.chunks_before);
    return error;
}
