/* Cutting large messages into parcels, and finding a parcel's bytes in strided memory. */
#include "ranks/parcels.h"

#include "core/strided.h"
#include "tests/support/harness.h"

#include <string.h>

static int64_t count_parcels(const int64_t *sizes, int count) {
    parcel_plan plan = parcel_plan_for(sizes, count);
    int64_t parcels = 0;
    for (parcel_cut cut = {0}; parcel_next(&plan, &cut);)
        parcels++;
    return parcels;
}

static void parcels_are_few_and_large(void **state) {
    (void)state;
    assert_int_equal(count_parcels((int64_t[]){128 * KIB}, 1), 1);
    assert_int_equal(count_parcels((int64_t[]){16 * MIB}, 1), 8);
    assert_int_equal(count_parcels((int64_t[]){16384 * MIB}, 1), 1024);
    assert_int_equal(count_parcels((int64_t[]){8, 0, 16, MIB, 0, 24, 8}, 7), 3);
    assert_int_equal(count_parcels((int64_t[]){0, 0}, 2), 0);
}

static void parcels_cover_the_pieces_in_order(void **state) {
    (void)state;
    random_source random = {17};
    for (int trial = 0; trial < 300; trial++) {
        int64_t sizes[256], starts[257] = {0}, covered = 0;
        int count = (int)random_between(&random, 1, COUNT_OF(sizes));
        int64_t largest = (int64_t)1 << random_between(&random, 10, 26);
        for (int i = 0; i < count; i++) {
            sizes[i] = random_one_in(&random, 8) ? 0 : random_between(&random, 1, largest);
            starts[i + 1] = starts[i] + sizes[i];
        }
        parcel_plan plan = parcel_plan_for(sizes, count);
        for (parcel_cut cut = {0}; parcel_next(&plan, &cut); covered += cut.bytes) {
            assert_in_range(cut.bytes, 1, LARGEST_PARCEL);
            assert_int_equal(starts[cut.first] + cut.offset, covered);
            assert_true(covered + cut.bytes <= starts[cut.first + cut.count]);
            for (int i = cut.first; cut.count > 1 && i < cut.first + cut.count; i++)
                assert_true(sizes[i] < SMALL_PIECE);
        }
        assert_int_equal(covered, starts[count]);
    }
}

typedef struct gathered {
    char *end;
    int parts;
} gathered;

static void gather_part(const strided_copy *part, void *context) {
    gathered *g = context;
    strided_copy in, out;
    strided_through(part, g->end, &in, &out);
    strided_run(&in);
    g->end += strided_bytes(part);
    g->parts++;
}

static void any_stretch_of_a_strided_copy_is_a_few_parts(void **state) {
    (void)state;
    char memory[2000], whole[3 * 4 * 5 * 6], stretch[sizeof whole];
    random_source random = {3};
    random_fill(&random, memory, sizeof memory);
    strided_copy cells = {memory + 50, memory + 50, 6, 3,
                          .axis = {{3, 600, 600}, {4, 100, 100}, {5, -10, -10}}};
    gather_part(&cells, &(gathered){whole});
    for (int trial = 0; trial < 2000; trial++) {
        int64_t begin = random_between(&random, 0, sizeof whole - 1);
        int64_t end = random_between(&random, begin + 1, sizeof whole);
        gathered g = {stretch};
        strided_each_between(&cells, begin, end, gather_part, &g);
        assert_int_equal(g.end - stretch, end - begin);
        assert_memory_equal(stretch, whole + begin, (size_t)(end - begin));
        assert_true(g.parts <= 2 * cells.depth + 1);
    }
}

UNIT_MAIN(cmocka_unit_test(parcels_are_few_and_large),
          cmocka_unit_test(parcels_cover_the_pieces_in_order),
          cmocka_unit_test(any_stretch_of_a_strided_copy_is_a_few_parts))
