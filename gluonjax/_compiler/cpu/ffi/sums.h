/* Sums of products over sliding windows: convolutions, their gradients and matrix products.
 *
 *     result[row, column] = the sum over terms of data[row + term] * weights[term, column]
 *
 * Rows and terms each run over several axes. Along an axis, the rows that have the same terms form a run,
 * so padding is never read. One run from each axis makes a box. `plans.py` writes these structures.
 */
#pragma once

#include "calls.h"

enum { AXES = 5, MOST_VECTORS = LANES / 4, MOST_ROWS = 8, MOST_CHUNK = 192, MOST_SEGMENTS = 64 };

typedef struct {
    int64_t rows, terms, data, weights, result; /* The last three are where its first row and term are. */
} Run;

typedef struct {
    int64_t first_run, runs, data_by_row, result_by_row, data_by_term, weights_by_term;
} Sweep;

typedef struct {
    int64_t threads;
    int64_t is_depthwise; /* Each column has data of its own, which lie side by side. */
    int64_t groups, columns, data_by_group;
    int64_t panel, weights_by_panel; /* A group's weights come in panels of this many columns. */
    int64_t chunk, depth;            /* A task has so many rows, and adds up so many terms at a time. */
    int64_t panels_first;            /* Whether tasks that follow each other share rows, or else weights. */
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

/* Nested loops, the innermost first, that move through two arrays. */
typedef struct {
    int depth;
    int64_t total, first, second;
    struct {
        int64_t count, at, first, second;
    } loops[AXES];
} Walk;

/* Loops that continue each other become one. */
INLINE void enclose(Walk *walk, int64_t count, int64_t first, int64_t second) {
    walk->total *= count;
    if (count <= 1) return;
    if (walk->depth) {
        __auto_type inner = &walk->loops[walk->depth - 1];
        if (inner->count * inner->first == first && inner->count * inner->second == second) {
            inner->count *= count;
            return;
        }
    }
    walk->loops[walk->depth++] = (__typeof__(walk->loops[0])){count, 0, first, second};
}

static void advance(Walk *walk, int64_t steps) {
    for (int level = 0; steps && level < walk->depth; level++) {
        __auto_type loop = &walk->loops[level];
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

/* Some of a task's terms, for one panel. */
typedef struct {
    const float *weights, *bias, *residual;
    float *result;
    int64_t columns, data_step, weights_step, segments;
    int adds_to_result;
    float low, high;
    struct {
        int64_t data, weights, length;
    } segment[MOST_SEGMENTS];
} Block;

INLINE void finish_tile(int vectors, int rows, const Block *block, const int64_t *places, const Vector *sums) {
    const float *bias = block->bias, *earlier = block->adds_to_result ? block->result : block->residual;
    float *result = block->result;
    int64_t last = block->columns - (vectors - 1) * LANES;
    Vector low = repeated(block->low), high = repeated(block->high), shift[MOST_VECTORS];
    UNROLLED (int v = 0; v < vectors; v++)
        shift[v] = bias ? load_first(bias + v * LANES, v < vectors - 1 ? LANES : last) : repeated(0);
    for (int row = 0; row < rows; row++) {
        UNROLLED (int v = 0; v < vectors; v++) {
            int64_t place = places[row] + v * LANES, count = v < vectors - 1 ? LANES : last;
            Vector sum = sums[row * vectors + v] + shift[v];
            if (earlier) sum += load_first(earlier + place, count);
            /* If either operand is NaN, these instructions give the second. */
            store_first(result + place, count, VECTOR(min)(high, VECTOR(max)(low, sum)));
        }
    }
}

/* The first three arguments are constants, so the sums stay in registers. */
INLINE void sum_tile(
    int is_depthwise, int vectors, int rows, const Block *block, const float *const *starts, int64_t ahead,
    Vector *sums
) {
    Vector sum[MOST_ROWS][MOST_VECTORS], weight[MOST_VECTORS];
    const float *data[MOST_ROWS];
    Mask last = first_lanes(block->columns - (vectors - 1) * LANES);
    int64_t data_step = block->data_step, weights_step = block->weights_step;
    UNROLLED (int row = 0; row < rows; row++) {
        data[row] = starts[row];
        UNROLLED (int v = 0; v < vectors; v++) sum[row][v] = repeated(0);
    }
    for (__auto_type segment = block->segment; segment < block->segment + block->segments; segment++) {
        const float *weights = block->weights + segment->weights;
        int64_t at = segment->data, left = segment->length;
        do {
            if (!is_depthwise) __builtin_prefetch(weights + ahead, 0, 2);
            UNROLLED (int v = 0; v < vectors; v++)
                weight[v] = is_depthwise && v == vectors - 1 ? load_some(weights + v * LANES, last)
                                                             : load(weights + v * LANES);
            UNROLLED (int row = 0; row < rows; row++) {
                UNROLLED (int v = 0; v < vectors; v++) {
                    const float *from = data[row] + at;
                    Vector x = !is_depthwise     ? repeated(*from)
                               : v < vectors - 1 ? load(from + v * LANES)
                                                 : load_some(from + v * LANES, last);
                    sum[row][v] = VECTOR(fmadd)(x, weight[v], sum[row][v]);
                }
            }
            at += data_step, weights += weights_step;
        } while (--left);
    }
    UNROLLED (int row = 0; row < rows; row++)
        UNROLLED (int v = 0; v < vectors; v++) sums[row * vectors + v] = sum[row][v];
}

INLINE void sum_rows(
    int is_depthwise, int vectors, const Block *block, int64_t terms, int64_t count,
    const float *const *starts, const int64_t *places
) {
    const int most = vectors == MOST_VECTORS ? 6 : MOST_ROWS;
    Vector sums[MOST_ROWS * MOST_VECTORS];
    for (int64_t tile = 0, rows; count; tile++, count -= rows, starts += rows, places += rows) {
        /* The first tiles fetch the next block's weights, each one a cache line of every term. */
        int64_t ahead = tile * 16 < vectors * LANES ? terms * block->weights_step + tile * 16 : 0;
        if (count >= most) sum_tile(is_depthwise, vectors, rows = most, block, starts, ahead, sums);
        else if (count >= 4) sum_tile(is_depthwise, vectors, rows = 4, block, starts, ahead, sums);
        else if (count >= 2) sum_tile(is_depthwise, vectors, rows = 2, block, starts, ahead, sums);
        else sum_tile(is_depthwise, vectors, rows = 1, block, starts, ahead, sums);
        finish_tile(vectors, rows, block, places, sums);
    }
}

typedef void SumRows(const Block *, int64_t, int64_t, const float *const *, const int64_t *);
#define SUM_ROWS(is_depthwise, vectors)                                                                     \
    static void sum_rows_##is_depthwise##_##vectors(                                                        \
        const Block *block, int64_t terms, int64_t count, const float *const *starts, const int64_t *places \
    ) {                                                                                                     \
        if (vectors <= MOST_VECTORS) sum_rows(is_depthwise, vectors, block, terms, count, starts, places);  \
    }
SUM_ROWS(0, 1) SUM_ROWS(0, 2) SUM_ROWS(0, 3) SUM_ROWS(0, 4)
SUM_ROWS(1, 1) SUM_ROWS(1, 2) SUM_ROWS(1, 3) SUM_ROWS(1, 4)
static SumRows *const SUM_ROWS_OF[2][4] = {
    {sum_rows_0_1, sum_rows_0_2, sum_rows_0_3, sum_rows_0_4},
    {sum_rows_1_1, sum_rows_1_2, sum_rows_1_3, sum_rows_1_4},
};

static int64_t box_of(const Sums *sums, int64_t chunk) {
    int64_t low = 0, high = sums->boxes;
    while (high - low > 1) {
        int64_t middle = (low + high) / 2;
        *(sums->chunks_before[middle] <= chunk ? &low : &high) = middle;
    }
    return low;
}

/* Take up to `most` terms from the walk, and say how many. */
static int64_t fill_block(Block *block, Walk *terms, int64_t most) {
    int64_t taken = 0;
    for (block->segments = 0; taken < most && block->segments < MOST_SEGMENTS; block->segments++) {
        __auto_type segment = &block->segment[block->segments];
        segment->data = terms->first, segment->weights = terms->second;
        taken += segment->length = least(left_in_line(terms), most - taken);
        advance(terms, segment->length);
    }
    return taken;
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

    const float *data = sums->data + group * plan->data_by_group + (plan->is_depthwise ? column : 0);
    const float *starts[MOST_CHUNK];
    int64_t places[MOST_CHUNK], count = least(plan->chunk, rows.total - first);
    advance(&rows, first);
    for (int64_t row = 0; row < count;) {
        int64_t length = least(left_in_line(&rows), count - row);
        for (int64_t step = 0; step < length; step++, row++) {
            starts[row] = data + rows.first + step * rows.loops[0].first;
            places[row] = rows.second + step * rows.loops[0].second;
        }
        advance(&rows, length);
    }

    Block block;
    block.columns = least(plan->panel, plan->columns - column);
    column += group * plan->columns;
    block.weights = sums->weights + panel * plan->weights_by_panel;
    block.bias = sums->bias ? sums->bias + column : NULL;
    block.residual = sums->residual ? sums->residual + column : NULL;
    block.result = sums->result + column;
    block.data_step = terms.loops[0].first, block.weights_step = terms.loops[0].second;
    block.adds_to_result = 0;
    SumRows *sum_rows = SUM_ROWS_OF[plan->is_depthwise][pieces(block.columns, LANES) - 1];
    int64_t left = terms.total, depth = left > plan->depth ? pieces(left, pieces(left, plan->depth)) : left;
    do {
        int64_t taken = fill_block(&block, &terms, least(left, depth));
        left -= taken;
        block.low = left ? -__builtin_inff() : sums->limits[0];
        block.high = left ? __builtin_inff() : sums->limits[1];
        sum_rows(&block, taken, count, starts, places);
        block.adds_to_result = 1, block.bias = NULL;
    } while (left);
}

XLA_FFI_Error *gluonjax_sums(XLA_FFI_CallFrame *call) {
    if (told_version(call)) return NULL;
    const SumPlan *plan = attribute(call, 1);
    Sums sums = {
        .plan = plan,
        .data = operand(call, 0),
        .weights = operand(call, 1),
        .bias = plan->has_bias ? operand(call, 2) : NULL,
        .residual = plan->has_residual ? operand(call, 2 + plan->has_bias) : NULL,
        .limits = attribute(call, 0),
        .result = result(call, 0),
        .boxes = 1,
        .panels = pieces(plan->columns, plan->panel),
    };
    for (int axis = 0; axis < AXES; axis++) sums.boxes *= plan->sweeps[axis].runs;
    if (!(sums.chunks_before = calloc(sums.boxes + 1, sizeof(int64_t)))) return out_of_memory(call);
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
