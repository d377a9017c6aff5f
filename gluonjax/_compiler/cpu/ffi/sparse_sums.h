/* Sums of a table's rows, by the entries of a CSR matrix or by equal ids. `sparse_sums.py` writes the plans.
 */
#pragma once

#include <string.h>

#include "rows.h"

enum { SAMPLES_IN_TASK = 64, IDS_IN_SET = 64 };

typedef struct {
    int64_t threads, entries, samples, height, width, squares;
} ProductPlan;

static int64_t first_entry(const int32_t *samples, int64_t entries, int64_t sample) {
    int64_t low = 0;
    for (int64_t high = entries; low < high;) {
        int64_t middle = (low + high) / 2;
        if (samples[middle] < sample) low = middle + 1;
        else high = middle;
    }
    return low;
}

/* The operands are the table, and each entry's sample, id and value. Entries are in the order of their
 * samples. */
static void product_task(const void *context, int64_t number) {
    XLA_FFI_CallFrame *call = (XLA_FFI_CallFrame *)context;
    ProductPlan plan = *(const ProductPlan *)attribute(call, 0);
    RowsPlan rows = {.ids = plan.entries, .height = plan.height, .width = plan.width, .clips = 1};
    const int32_t *samples = (const int32_t *)operand(call, 1), *ids = (const int32_t *)operand(call, 2);
    const float *table = operand(call, 0), *values = operand(call, 3);
    int64_t sample = number * SAMPLES_IN_TASK, last = least(sample + SAMPLES_IN_TASK, plan.samples);
    for (int64_t at = first_entry(samples, plan.entries, sample); sample < last; sample++) {
        float *to = result(call, 0) + sample * plan.width;
        if (plan.width == 1) {
            float sum = 0;
            for (; at < plan.entries && samples[at] == sample; at++) {
                float x = table[row_of(rows, ids[at])];
                sum += values[at] * (plan.squares ? x * x : x);
            }
            *to = sum;
            continue;
        }
        for (int64_t column = 0, first = at, left = plan.width; left > 0; column += LANES, left -= LANES) {
            Vector sum = repeated(0);
            for (at = first; at < plan.entries && samples[at] == sample; at++) {
                if (!column) ask_ahead(rows, table, ids, at);
                Vector x = load_first(table + row_of(rows, ids[at]) * plan.width + column, left);
                sum += values[at] * (plan.squares ? x * x : x);
            }
            store_first(to + column, left, sum);
        }
    }
}

XLA_FFI_Error *gluonjax_sparse_product(XLA_FFI_CallFrame *call) {
    if (told_version(call)) return NULL;
    const ProductPlan *plan = attribute(call, 0);
    return run_tasks(call, product_task, call, pieces(plan->samples, SAMPLES_IN_TASK), plan->threads);
}

typedef struct {
    int64_t ids, height, width, capacity;
} MergePlan;

/* Which of some neighbouring ids occur, and how many distinct ones come before them. */
typedef struct {
    uint64_t members;
    int64_t before;
} IdSet;

/* The operands are ids and their rows. The results are the distinct ids in order, their sums, and room for
 * sets. */
static void merge_task(const void *context, int64_t number) {
    XLA_FFI_CallFrame *call = (XLA_FFI_CallFrame *)context;
    MergePlan plan = *(const MergePlan *)attribute(call, 0);
    const uint32_t *ids = (const uint32_t *)operand(call, 0); /* so a negative one is past the table's end */
    int32_t *distinct = (int32_t *)result(call, 0);
    float *sums = result(call, 1);
    IdSet *sets = (IdSet *)result(call, 2);
    int64_t count = 0, set_count = pieces(plan.height, IDS_IN_SET);

    memset(sets, 0, set_count * sizeof(IdSet));
    for (int64_t at = 0; at < plan.ids; at++)
        if (ids[at] < plan.height) sets[ids[at] / IDS_IN_SET].members |= 1ull << ids[at] % IDS_IN_SET;
    for (int64_t set = 0; set < set_count; set++) {
        sets[set].before = count;
        count += __builtin_popcountll(sets[set].members);
    }
    while (count < plan.capacity) distinct[count++] = plan.height;

    memset(sums, 0, plan.capacity * plan.width * sizeof(float));
    const float *from = operand(call, 1);
    for (int64_t at = 0; at < plan.ids; at++, from += plan.width) {
        if (ids[at] >= plan.height) continue;
        IdSet set = sets[ids[at] / IDS_IN_SET];
        int64_t place = set.before + __builtin_popcountll(set.members & ((1ull << ids[at] % IDS_IN_SET) - 1));
        distinct[place] = ids[at];
        if (plan.width == 1) sums[place] += *from;
        else add_to(sums + place * plan.width, from, plan.width);
    }
}

XLA_FFI_Error *gluonjax_rows_merge(XLA_FFI_CallFrame *call) {
    return told_version(call) ? NULL : run_tasks(call, merge_task, call, 1, 1);
}
