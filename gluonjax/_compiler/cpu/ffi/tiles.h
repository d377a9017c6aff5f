/* The inner loops of `sums.h`: a few rows times a few vectors, whose sums stay in registers. */
#pragma once

#include "vectors.h"

enum { MOST_VECTORS = LANES / 4, MOST_ROWS = 8, MOST_SEGMENTS = 64, LINE = 16 };

typedef enum {
    DENSE,     /* All columns of a row share its data. */
    DEPTHWISE, /* Each column has data of its own. */
    GROUPED,   /* Each sums over the data of a few neighbours, which lie in one vector. */
    MAXIMUM,   /* Each takes the largest of its own data, and there are no weights. */
    NARROW,    /* As DENSE, but the columns are so few that vectors run along the terms. */
} Kind;

INLINE int has_own_data(Kind kind) { return kind != DENSE && kind != NARROW; }

/* Terms that are a fixed step apart. */
typedef struct {
    int64_t data, weights, length;
} Segment;

/* Some of a task's terms, for one panel. */
typedef struct {
    const float *weights, *bias, *residual;
    float *result;
    int64_t columns, data_step, weights_step, weights_by_column, lanes_in_group;
    int64_t ahead; /* How far it is to the next block's weights. */
    int adds_to_result;
    float low, high;
    int64_t segments;
    Segment segment[MOST_SEGMENTS];
} Block;

typedef Vector Tile[MOST_ROWS][MOST_VECTORS];

/* From here on `kind`, `vectors` and `rows` are constants, so each loop over them unrolls. */
#define EACH_SUM()                                                                                           \
    UNROLLED (int row = 0; row < rows; row++)                                                                \
        UNROLLED (int v = 0; v < vectors; v++)

INLINE Vector load_part(const float *from, int v, int vectors, Mask last) {
    return v < vectors - 1 ? load(from + v * LANES) : load_some(from + v * LANES, last);
}

INLINE void add_segment(
    Kind kind, int vectors, int rows, const Block *block, const float *const *data, int64_t at,
    const float *weights, int64_t left, int64_t ahead, Tile sum
) {
    Vector weight[MOST_VECTORS];
    Mask last = first_lanes(kind == NARROW ? LANES : block->columns - (vectors - 1) * LANES);
    int64_t data_step = block->data_step, weights_step = block->weights_step;
    if (kind == NARROW) {
        for (; left > 0; left -= LANES, at += LANES, weights += LANES) {
            Mask some = first_lanes(left);
            UNROLLED (int v = 0; v < vectors; v++)
                weight[v] = load_some(weights + v * block->weights_by_column, some);
            EACH_SUM () sum[row][v] = VECTOR(fmadd)(load_some(data[row] + at, some), weight[v], sum[row][v]);
        }
        return;
    }
    do {
        if (kind == DENSE) {
            __builtin_prefetch(weights + ahead, 0, 2);
            UNROLLED (int v = 0; v < vectors; v++) weight[v] = load(weights + v * LANES);
            EACH_SUM () sum[row][v] = VECTOR(fmadd)(repeated(data[row][at]), weight[v], sum[row][v]);
        } else if (kind == DEPTHWISE) {
            UNROLLED (int v = 0; v < vectors; v++) weight[v] = load_part(weights, v, vectors, last);
            EACH_SUM ()
                sum[row][v] =
                    VECTOR(fmadd)(load_part(data[row] + at, v, vectors, last), weight[v], sum[row][v]);
        } else if (kind == GROUPED) {
            Integers lanes = LANE_NUMBERS & (int32_t)-block->lanes_in_group;
            for (int64_t input = 0; input < block->lanes_in_group; input++, lanes += 1) {
                weight[0] = load(weights + input * LANES);
                EACH_SUM ()
                    sum[row][v] = VECTOR(fmadd)(
                        permuted(load_some(data[row] + at, last), lanes), weight[0], sum[row][v]
                    );
            }
        } else {
            EACH_SUM () sum[row][v] = larger(load_part(data[row] + at, v, vectors, last), sum[row][v]);
        }
        at += data_step, weights += weights_step;
        if (kind == DENSE) __asm__("" : "+r"(at)); /* or each row would get a pointer of its own to advance */
    } while (--left);
}

INLINE void sum_tile(
    Kind kind, int vectors, int rows, const Block *block, const float *const *starts, int64_t ahead,
    Tile found
) {
    Tile sum;
    const float *data[MOST_ROWS];
    UNROLLED (int row = 0; row < rows; row++) data[row] = starts[row];
    EACH_SUM () sum[row][v] = repeated(kind == MAXIMUM ? -__builtin_inff() : 0);
    for (const Segment *each = block->segment; each < block->segment + block->segments; each++)
        add_segment(
            kind, vectors, rows, block, data, each->data, block->weights + each->weights, each->length, ahead,
            sum
        );
    EACH_SUM () found[row][v] = sum[row][v];
}

/* Their lines arrive while the sums are taken. They may be in memory, or in another core's cache. */
INLINE void fetch_results(int vectors, int rows, const Block *block, const int64_t *places) {
    UNROLLED (int row = 0; row < rows; row++)
        UNROLLED (int at = 0; at < vectors * LANES; at += LINE) {
            __builtin_prefetch(block->result + places[row] + at, 1);
            if (block->residual) __builtin_prefetch(block->residual + places[row] + at);
        }
}

/* `finish_tile` for whole vectors, straight from the registers. It matters where sums are short. */
INLINE void finish_whole_tile(int vectors, int rows, const Block *block, const int64_t *places, Tile sum) {
    const float *bias = block->bias, *earlier = block->adds_to_result ? block->result : block->residual;
    float *result = block->result;
    Vector low = repeated(block->low), high = repeated(block->high);
    if (bias)
        EACH_SUM () sum[row][v] += load(bias + v * LANES);
    if (earlier)
        EACH_SUM () sum[row][v] += load(earlier + places[row] + v * LANES);
    UNROLLED (int row = 0; row < rows; row++) {
        float *target = result + places[row];
        UNROLLED (int v = 0; v < vectors; v++)
            store_first(target + v * LANES, LANES, clipped(sum[row][v], low, high));
    }
}

INLINE void finish_tile(
    Kind kind, int vectors, int count, const Block *block, const int64_t *places, Tile sums
) {
    if (kind == NARROW) {
        for (int row = 0; row < count; row++) {
            Vector joined = repeated(0);
            UNROLLED (int v = 0; v < vectors; v++) joined[v] = sum_of_lanes(sums[row][v]);
            sums[row][0] = joined;
        }
        vectors = 1;
    }
    const float *bias = block->bias, *earlier = block->adds_to_result ? block->result : block->residual;
    float *result = block->result;
    int64_t last = block->columns - (vectors - 1) * LANES;
    Vector low = repeated(block->low), high = repeated(block->high), shift[MOST_VECTORS];
    UNROLLED (int v = 0; v < vectors; v++)
        shift[v] = bias ? load_first(bias + v * LANES, v < vectors - 1 ? LANES : last) : repeated(-0.0f);
    for (int row = 0; row < count; row++) {
        UNROLLED (int v = 0; v < vectors; v++) {
            int64_t place = places[row] + v * LANES, lanes = v < vectors - 1 ? LANES : last;
            Vector sum = sums[row][v] + shift[v];
            if (earlier) {
                Vector other = load_first(earlier + place, lanes);
                if (kind == MAXIMUM) sum = larger(other, sum);
                else sum += other;
            }
            store_first(result + place, lanes, clipped(sum, low, high));
        }
    }
}

INLINE void sum_rows(
    Kind kind, int vectors, const Block *block, int64_t count, const float *const *starts,
    const int64_t *places
) {
    /* Loops that wait for memory gain nothing from more rows, and would take longer to compile. */
    const int most = kind != DENSE && kind != GROUPED ? 4 : vectors == MOST_VECTORS ? 6 : MOST_ROWS;
    Tile sums;
    for (int64_t tile = 0, rows; count; tile++, count -= rows, starts += rows, places += rows) {
        /* The first tiles fetch the next block's weights, each one cache line of every term. */
        int64_t ahead = tile * LINE < vectors * LANES ? block->ahead + tile * LINE : 0;
        /* Tiles of five rows use up what would be left over, since a lone row takes almost as long as six. */
        if (kind == DENSE && most == 6 && count < 5 * most && count % 6 && count >= 5 * (6 - count % 6))
            sum_tile(kind, vectors, rows = 5, block, starts, ahead, sums);
        else if (count >= most) {
            Tile whole;
            fetch_results(vectors, most, block, places);
            sum_tile(kind, vectors, rows = most, block, starts, ahead, whole);
            if (kind != NARROW && kind != MAXIMUM && block->columns == vectors * LANES) {
                finish_whole_tile(vectors, most, block, places, whole);
                continue;
            }
            UNROLLED (int row = 0; row < most; row++)
                UNROLLED (int v = 0; v < vectors; v++) sums[row][v] = whole[row][v];
        } else if (kind == DENSE && count >= 4) sum_tile(kind, vectors, rows = 4, block, starts, ahead, sums);
        else if (kind == DENSE && count >= 2) sum_tile(kind, vectors, rows = 2, block, starts, ahead, sums);
        else sum_tile(kind, vectors, rows = 1, block, starts, ahead, sums);
        finish_tile(kind, vectors, rows, block, places, sums);
    }
}

typedef void SumRows(const Block *, int64_t, const float *const *, const int64_t *);

#define SUM_ROWS(kind, vectors)                                                                              \
    static void kind##_##vectors(                                                                            \
        const Block *block, int64_t count, const float *const *starts, const int64_t *places                 \
    ) {                                                                                                      \
        if (vectors <= MOST_VECTORS) sum_rows(kind, vectors, block, count, starts, places);                  \
    }
#define OF_EACH_WIDTH(kind)                                                                                  \
    SUM_ROWS(kind, 1)                                                                                        \
    SUM_ROWS(kind, 2)                                                                                        \
    SUM_ROWS(kind, 3)                                                                                        \
    SUM_ROWS(kind, 4)
#define BY_WIDTH(kind) [kind] = {kind##_1, kind##_2, kind##_3, kind##_4}

OF_EACH_WIDTH(DENSE)
OF_EACH_WIDTH(DEPTHWISE)
OF_EACH_WIDTH(MAXIMUM)
OF_EACH_WIDTH(NARROW)
SUM_ROWS(GROUPED, 1)

/* `starts` are in the data, and `places` in the result, one for each of `count` rows. */
static void sum_block(
    Kind kind, const Block *block, int64_t count, const float *const *starts, const int64_t *places
) {
    static SumRows *const loops[][4] = {
        BY_WIDTH(DENSE), BY_WIDTH(DEPTHWISE), BY_WIDTH(MAXIMUM), BY_WIDTH(NARROW), [GROUPED] = {GROUPED_1},
    };
    loops[kind][(kind == NARROW ? block->columns : pieces(block->columns, LANES)) - 1](
        block, count, starts, places
    );
}
