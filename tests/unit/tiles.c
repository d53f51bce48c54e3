/* The CPU's kernels for routes in tiles give what those for slots do. Through the public API only
 * very large arrays would reach most of these cases. */
#include "ops/index/kernels.h"
#include "tests/support/harness.h"

#include <stdlib.h>
#include <string.h>

#define MOST_BUCKETS 128

static random_source source = {1};

static int64_t below(int64_t limit) {
    return random_between(&source, 0, limit - 1);
}

/* Of the exact size, for the sanitizers. */
static cleave_buffer buffer_of(int64_t count, int64_t item_size) {
    cleave_buffer b = {malloc((size_t)(count * item_size)), .count = count, .item_size = item_size,
                       .ndim = 1, .shape = {count}};
    assert_non_null(b.data);
    random_fill(&source, b.data, (size_t)(count * item_size));
    return b;
}

/* Blocks, of which some are split as the starts of shards split them. */
static cleave_buffer make_ends(index_params *p) {
    cleave_buffer ends = buffer_of(MOST_BUCKETS, sizeof(int64_t));
    int64_t block = (int64_t)1 << p->shift, splits_in_ten = below(11);
    p->bucket_count = 1 + below(MOST_BUCKETS);
    for (int64_t b = 0; b < p->bucket_count; b++) {
        int64_t rest = block - p->rows % block;
        p->rows += below(10) < splits_in_ten ? 1 + below(rest) : rest;
        ((int64_t *)ends.data)[b] = p->rows;
    }
    return ends;
}

/* Many are the first or last row of a bucket, and in some chunks most are in one bucket. */
static cleave_buffer make_indices(const index_params *p, const int64_t *ends) {
    cleave_buffer index = buffer_of(1 + below(3000), number_size(p->index_type));
    bool is_skewed = below(3) == 0;
    for (int64_t i = 0; i < index.count; i++) {
        int64_t row = below(4) == 0 ? (ends[below(p->bucket_count)] - below(2)) % p->rows
                                    : below(is_skewed ? ends[0] : p->rows);
        row -= below(2) * p->rows;
        if (index.item_size == 4)
            ((int32_t *)index.data)[i] = (int32_t)row;
        else
            ((int64_t *)index.data)[i] = row;
    }
    return index;
}

typedef struct sorted_chunk {
    index_params params;
    cleave_buffer offsets, route, table;
} sorted_chunk;

static sorted_chunk sort(index_params p, cleave_buffer index, cleave_buffer ends) {
    /* A routing's tiles are long enough for the counts to fit a word for each index; these are not.
     */
    int64_t counts = p.tile_length > 0 ? index.count / p.tile_length * p.bucket_count : 0;
    sorted_chunk s = {p, buffer_of(index.count, p.offset_size),
                      buffer_of(index.count + counts, sizeof(uint32_t)),
                      buffer_of(p.bucket_count + 1 + TAIL_WORDS, sizeof(uint32_t))};
    cleave_buffer args[] = {s.offsets, s.route, s.table,
                            index,     ends,    buffer_of(index.count, p.offset_size)};
    OK(index_sort_kernel.cpu(&(cleave_call){.args = args, .params = &p}));
    free(args[SORT_SCRATCH].data);
    return s;
}

static void compare_moves(const cleave_kernel *kernel, const sorted_chunk *both) {
    int64_t count = both->offsets.count, size = both->params.row_bytes;
    cleave_buffer from = buffer_of(count, size), to[2];
    for (int i = 0; i < 2; i++) {
        to[i] = buffer_of(count, size);
        cleave_buffer args[] = {to[i], from, both[i].route, both[i].table};
        OK(kernel->cpu(&(cleave_call){.args = args,
                                      .arg_count = REORDER_TABLE + (both[i].params.tile_length > 0),
                                      .params = &both[i].params}));
    }
    assert_memory_equal(to[0].data, to[1].data, (size_t)(count * size));
    free(from.data);
    free(to[0].data);
    free(to[1].data);
}

static void compare_chunks(const sorted_chunk *both, uint32_t bad_position) {
    int64_t tail = both->params.bucket_count + 1;
    const uint32_t *tables[] = {both[0].table.data, both[1].table.data};
    assert_int_equal(tables[1][tail + TAIL_BAD_POSITION], bad_position);
    assert_memory_equal(tables[0] + tail, tables[1] + tail, TAIL_WORDS * sizeof(uint32_t));
    if (bad_position != NO_BAD_INDEX)
        return;
    assert_memory_equal(tables[0], tables[1], (size_t)tail * sizeof(uint32_t));
    const void *offsets = both[1].offsets.data;
    for (int64_t i = 0; i < both->offsets.count; i++)
        assert_int_equal(((const uint32_t *)both[0].offsets.data)[i],
                         both[1].params.offset_size == 2 ? ((const uint16_t *)offsets)[i]
                                                         : ((const uint32_t *)offsets)[i]);
    compare_moves(&index_restore_kernel, both);
    compare_moves(&index_pack_kernel, both);
}

static void tiles_and_slots_agree(void **state) {
    (void)state;
    for (int trial = 0; trial < 200; trial++) {
        index_params p = {.row_bytes = below(2) ? (int64_t)1 << below(6) : 1 + below(63),
                          .shift = 1 + below(25),
                          .offset_size = 4};
        cleave_buffer ends = make_ends(&p);
        p.index_type = p.rows < INT32_MAX && below(2) ? NUMBER_INT32 : NUMBER_INT64;
        cleave_buffer index = make_indices(&p, ends.data);
        uint32_t bad_position = below(8) == 0 ? (uint32_t)below(index.count) : NO_BAD_INDEX;
        if (bad_position != NO_BAD_INDEX)
            number_convert_run(p.index_type, (char *)index.data + bad_position * index.item_size,
                               NUMBER_INT64, &p.rows, 1);
        sorted_chunk both[2] = {sort(p, index, ends)};
        p.tile_length = 1 + below(1000);
        p.offset_size = p.shift <= 16 ? 2 : 4;
        both[1] = sort(p, index, ends);
        compare_chunks(both, bad_position);
        for (int i = 0; i < 2; i++) {
            free(both[i].offsets.data);
            free(both[i].route.data);
            free(both[i].table.data);
        }
        free(index.data);
        free(ends.data);
    }
}

UNIT_MAIN(cmocka_unit_test(tiles_and_slots_agree))
