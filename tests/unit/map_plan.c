/* How specialised kernels walk operands that are too large, or too many, to run in a test. */
#include "ops/base/loop.h"
#include "ops/map/plan.h"
#include "tests/support/harness.h"

#define LIST(...) ((const int64_t[]){__VA_ARGS__})

/* Operand k begins `offset` times k bytes past an aligned address. */
static map_plan plan_for(int size, int offset, int ndim, const int64_t *shape, const int64_t *out,
                         const int64_t *a, const int64_t *b) {
    const int64_t *strides[LOOP_OPERANDS] = {out, a, b};
    map_operand operands[LOOP_OPERANDS] = {0};
    for (int k = 0; strides[k]; k++)
        operands[k] = (map_operand){((int64_t)(k + 1) << 40) + (int64_t)offset * k, size};
    loop_nest nest;
    loop_init(&nest, ndim, shape, strides);
    map_plan plan;
    map_plan_make(&plan, &nest, operands);
    return plan;
}

static void packs_are_as_wide_as_alignment_allows(void **state) {
    (void)state;
    const int offsets[] = {0, 8, 4, 2}, packs[] = {8, 4, 2, 1};
    for (int i = 0; i < COUNT_OF(offsets); i++) {
        map_plan plan = plan_for(2, offsets[i], 1, LIST(100003), LIST(2), LIST(2), NULL);
        assert_int_equal(plan.form.pack, packs[i]);
        assert_int_equal(plan.layout.leftover, 100003 % packs[i]);
        assert_int_equal(plan.form.operands[1].access, packs[i] > 1 ? MAP_DIRECT : MAP_STAGED);
    }
}

static void a_repeated_row_is_loaded_once_for_a_batch(void **state) {
    (void)state;
    map_plan plan = plan_for(4, 0, 2, LIST(4096, 4096), LIST(16384, 4), LIST(16384, 4), LIST(0, 4));
    assert_int_equal(plan.form.pack, 4);
    assert_int_equal(plan.form.batch_axis, 1);
    assert_int_equal(plan.shared_bytes, 0);
}

static void offsets_widen_only_if_a_tile_needs_it(void **state) {
    (void)state;
    const int64_t length = (int64_t)1 << 33;
    map_plan dense = plan_for(1, 0, 1, LIST(length), LIST(1), LIST(1), NULL);
    assert_false(dense.form.has_wide_offsets);
    assert_int_equal(dense.blocks * dense.layout.axes[0].extent.divisor * dense.form.pack, length);
    map_plan turned = plan_for(1, 0, 2, LIST(length, 3), LIST(3, 1), LIST(1, length), NULL);
    assert_true(turned.form.has_wide_offsets);
    assert_int_equal(turned.layout.axes[0].extent.divisor, 3);
}

/* A tile of a few items would leave most of a block idle. */
static void any_permutation_gets_large_tiles_that_fit(void **state) {
    (void)state;
    random_source r = {1};
    for (int round = 0; round < 2000; round++) {
        int ndim = (int)random_between(&r, 1, CLEAVE_MAX_DIMS),
            size = 1 << random_between(&r, 0, 4);
        int64_t shape[CLEAVE_MAX_DIMS], strides[3][CLEAVE_MAX_DIMS] = {0}, count = 1;
        for (int d = 0; d < ndim; d++)
            count *= shape[d] = random_between(&r, 2, 2 + ((int64_t)1 << 24 / ndim));
        for (int k = 0; k < 3; k++) {
            for (int64_t placed = 0, stride = size; placed < ndim;) {
                int64_t d = random_between(&r, 0, ndim - 1);
                if (strides[k][d] != 0)
                    continue;
                strides[k][d] = stride;
                stride *= shape[d];
                placed++;
            }
        }
        map_plan plan = plan_for(size, size, ndim, shape, strides[0], strides[1], strides[2]);
        int64_t elements = plan.form.pack;
        for (int a = 0; a < plan.form.depth; a++)
            elements *= plan.layout.axes[a].extent.divisor;
        assert_in_range(plan.shared_bytes, 0, MAP_MOST_SHARED_BYTES);
        assert_in_range(elements * size, min64(count / 2 * size, 2 * KIB), 24 * KIB);
        assert_true(plan.blocks * elements + plan.layout.leftover >= count);
    }
}

UNIT_MAIN(cmocka_unit_test(packs_are_as_wide_as_alignment_allows),
          cmocka_unit_test(a_repeated_row_is_loaded_once_for_a_batch),
          cmocka_unit_test(offsets_widen_only_if_a_tile_needs_it),
          cmocka_unit_test(any_permutation_gets_large_tiles_that_fit))
