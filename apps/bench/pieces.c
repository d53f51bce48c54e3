/* Work whose cost is in its parts, tiles and pieces. Each does one warm step on int64 arrays, of
 * which the first holds 0, 1, 2, ... */
#include "runtime.h"

static cleave_runtime *runtime;
static cleave_view in, out;

static cleave_view make(cleave_array_spec spec) {
    cleave_view array;
    spec.dtype = CLEAVE_INT64;
    must(cleave_array_create(runtime, &spec, &array));
    return array;
}

static cleave_status do_nothing(const cleave_call *call) {
    (void)call;
    return CLEAVE_OK;
}

/* Fresh values, so that no copy from an earlier step is still valid. */
static void count_again(void) {
    must(cleave_iota(in, cleave_int(0), cleave_int(1), NULL));
    if (out.array != in.array)
        must(cleave_fill(out, NULL, 0, NULL));
    must(cleave_wait(runtime));
}

static bool counts_from(cleave_view view, int64_t first) {
    const cleave_buffer *values;
    must(cleave_acquire(view, CLEAVE_IN, &values));
    int64_t right = 0;
    while (right < values->count && *(int64_t *)cleave_element(values, right) == first + right)
        right++;
    cleave_release(values);
    return right == cleave_count(view);
}

static void prepare_transpose(void) {
    int64_t n = setting("side", 1024);
    cleave_layout layout = {.parts = setting("parts", 0), .block = setting("block", 0)};
    runtime = start_with_budget(0);
    in = make(CLEAVE_ARRAY(CLEAVE_SHAPE(n, n), .layout = layout));
    out = make(CLEAVE_ARRAY(CLEAVE_SHAPE(n, n), .layout = layout));
}

static void prepare_folded(void) {
    int64_t n = setting("side", 100);
    runtime = start_with_budget(n * n * (int64_t)sizeof(int64_t) / 2);
    out = make(CLEAVE_ARRAY(CLEAVE_SHAPE(n, n)));
    in = cleave_reshape(make(CLEAVE_ARRAY(CLEAVE_SHAPE(n * n))), 2, out.shape);
}

static void transpose(void) {
    must(cleave_assign(out, cleave_transpose(in, NULL), NULL));
    must(cleave_wait(runtime));
}

static bool is_transposed(void) {
    return counts_from(cleave_transpose(out, NULL), 0);
}

static void prepare_flat(void) {
    runtime = start_with_budget(0);
    in = make(CLEAVE_ARRAY(CLEAVE_SHAPE(setting("rows", 100000), 8), .layout.axis = 1));
    out = cleave_reshape(in, 1, (int64_t[]){-1});
}

static void add_one(void) {
    must(cleave_add(&out, out, cleave_int(1), NULL));
    must(cleave_wait(runtime));
}

static bool is_one_more(void) {
    return counts_from(in, 1);
}

static void prepare_pencils(void) {
    int64_t n = setting("side", 64);
    cleave_array_spec spec = CLEAVE_ARRAY(CLEAVE_SHAPE(n, n, 64), .layout.tile = {8, 8});
    runtime = start_with_budget(0);
    in = make(spec);
    out = make(spec);
}

/* The kernel is empty, so this is the cost of a 27-point stencil's halos. */
static void exchange_halos(void) {
    static const cleave_kernel kernel =
        CLEAVE_KERNEL(.name = "halos", .cpu = do_nothing, .cuda = do_nothing);
    must(cleave_launch(runtime,
                       &CLEAVE_TASK(.kernel = &kernel,
                                    CLEAVE_ARGS(cleave_inout(out), cleave_halo(cleave_in(in), 1))),
                       NULL));
    must(cleave_wait(runtime));
}

static bool halos_have_come(void) {
    for (cleave_part part = {0}; cleave_next_part(in, &part);) {
        cleave_view wide = in;
        for (int d = 0; d < 2; d++)
            wide = cleave_slice(wide, d, part.begin[d] - (part.begin[d] > 0), part.end[d] + 1, 1);
        cleave_location location;
        must(cleave_locate(wide, &location));
        if (!(location.devices & CLEAVE_ON(part.device)))
            return false;
    }
    return counts_from(in, 0);
}

const contestant piece_contestants[] = {
    {"cleave-transpose", prepare_transpose, count_again, transpose, is_transposed},
    {"cleave-fold", prepare_folded, count_again, transpose, is_transposed},
    {"cleave-flat", prepare_flat, count_again, add_one, is_one_more},
    {"cleave-pencils", prepare_pencils, count_again, exchange_halos, halos_have_come},
    {0}};
