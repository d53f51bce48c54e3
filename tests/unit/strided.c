/* Walks over strided memory: copies, and the loops of elementwise kernels. */
#include "core/strided.h"
#include "ops/base/loop.h"
#include "tests/unit/grid.h"

#define ROOM 40000

/* Strides for `shape` that never overlap, with gaps, either direction and any order of axes. */
static cleave_view random_strides(random_source *source, cleave_view shape, int64_t width,
                                  bool may_repeat) {
    bool reversed = random_one_in(source, 3);
    for (int i = 0; i < shape.ndim; i++) {
        int d = reversed ? i : shape.ndim - 1 - i;
        int64_t kind = random_between(source, 0, 7);
        width += kind == 0;
        shape.strides[d] = kind == 1 ? -width : kind == 2 && may_repeat ? 0 : width;
        shape.offset += kind == 1 ? width * max64(shape.shape[d] - 1, 0) : 0;
        width *= shape.shape[d];
    }
    return shape;
}

static void a_copy_moves_its_bytes_and_no_others(void **state) {
    (void)state;
    static char from[ROOM], to[ROOM], expected[ROOM];
    random_source source = {1};
    random_fill(&source, from, sizeof from);
    for (int trial = 0; trial < 4000; trial++) {
        int64_t width = (int64_t[]){1, 2, 3, 4, 8, 16, 24}[trial % 7];
        cleave_view shape = {.ndim = (int)random_between(&source, 0, 4)};
        for (int d = 0; d < shape.ndim; d++)
            shape.shape[d] = random_one_in(&source, 40) ? 0 : random_between(&source, 1, 5);
        cleave_view out = random_strides(&source, shape, width, false);
        cleave_view in = random_strides(&source, shape, width, true);
        strided_copy copy = {to + out.offset, from + in.offset, width, shape.ndim};
        for (int d = 0; d < shape.ndim; d++)
            copy.axis[d] = (struct strided_axis){shape.shape[d], out.strides[d], in.strides[d]};
        int64_t count = shape_count(shape.ndim, shape.shape);
        for (int64_t i = 0; i < count; i++)
            memcpy(expected + element_offset(&out, i), from + element_offset(&in, i),
                   (size_t)width);
        if (trial % 2)
            strided_simplify(&copy);
        assert_int_equal(strided_bytes(&copy), count * width);
        strided_run(&copy);
        assert_int_equal(memcmp(to, expected, sizeof to), 0);
    }
}

static void dense_axes_collapse(void **state) {
    (void)state;
    strided_copy dense = {NULL, NULL, 8, 3, {{3, 40, 40}, {1, 7, 9}, {5, 8, 8}}};
    strided_copy pitched = {NULL, NULL, 8, 3, {{2, 120, 192}, {3, 40, 64}, {5, 8, 8}}};
    strided_simplify(&dense);
    strided_simplify(&pitched);
    assert_true(dense.depth == 0 && dense.width == 120);
    assert_true(pitched.depth == 1 && pitched.width == 40 && pitched.axis[0].count == 6);
}

typedef struct block_copy {
    char *to;
    const char *from;
    int64_t most, copied;
} block_copy;

static void copy_block(const loop_block *block, void *context) {
    block_copy *copy = context;
    int16_t staged[BLOCK_LENGTH];
    assert_in_range(block_count(block), 1, copy->most);
    block_gather(block, 1, copy->from, 2, staged);
    if (block_is_dense(block, 0, 2))
        memcpy(copy->to + block->offset[0], staged, (size_t)block_count(block) * 2);
    else
        block_scatter(block, 0, copy->to, 2, staged);
    copy->copied += block_count(block);
}

static void blocks_visit_each_element_once(void **state) {
    (void)state;
    static char from[2 * ROOM], to[2 * ROOM], expected[2 * ROOM];
    random_source source = {2};
    random_fill(&source, from, sizeof from);
    for (int trial = 0; trial < 1500; trial++) {
        cleave_view shape = {.ndim = (int)random_between(&source, 0, 3)};
        for (int d = 0; d < shape.ndim; d++)
            shape.shape[d] = random_between(&source, 0, (int64_t[]){0, 2000, 100, 12}[shape.ndim]);
        cleave_view out = random_strides(&source, shape, 2, false);
        cleave_view in = random_strides(&source, shape, 2, true);
        int64_t count = shape_count(shape.ndim, shape.shape);
        for (int64_t i = 0; i < count; i++)
            memcpy(expected + element_offset(&out, i), from + element_offset(&in, i), 2);
        loop_nest nest;
        loop_init(&nest, shape.ndim, shape.shape,
                  (const int64_t *[LOOP_OPERANDS]){out.strides, in.strides});
        block_copy copy = {to + out.offset, from + in.offset,
                           random_between(&source, 1, BLOCK_LENGTH)};
        loop_each_block(&nest, copy.most, copy_block, &copy);
        assert_int_equal(copy.copied, count);
        assert_int_equal(memcmp(to, expected, sizeof to), 0);
    }
}

/* That is what makes a GPU's accesses coalesce. */
static void a_loop_follows_the_memory_of_its_output(void **state) {
    (void)state;
    const int64_t shape[] = {3, 1, 5}, fortran[] = {4, 99, 12}, c_order[] = {20, 0, 4};
    loop_nest nest;
    int64_t offsets[LOOP_OPERANDS];
    loop_init(&nest, 3, shape, (const int64_t *[LOOP_OPERANDS]){fortran, fortran});
    assert_int_equal(nest.depth, 1);
    loop_init(&nest, 3, shape, (const int64_t *[LOOP_OPERANDS]){fortran, c_order});
    for (int64_t i = 0; i < 15; i++) {
        loop_locate(&nest, i, offsets);
        assert_int_equal(offsets[0], 4 * i);
        assert_int_equal(offsets[1], i % 3 * 20 + i / 3 * 4);
    }
}

UNIT_MAIN(cmocka_unit_test(a_copy_moves_its_bytes_and_no_others),
          cmocka_unit_test(dense_axes_collapse), cmocka_unit_test(blocks_visit_each_element_once),
          cmocka_unit_test(a_loop_follows_the_memory_of_its_output))
