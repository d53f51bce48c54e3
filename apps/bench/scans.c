/* Running sums of "rows" by "columns" values of "dtype" along "axis"; or, with "segment", the sums
 * of segments of that mean length. */
#include "inputs.h"
#include "runtime.h"

static cleave_runtime *runtime;
static cleave_view data, offsets, result;

static void make_offsets(int64_t rows, int64_t length) {
    const cleave_buffer *bounds;
    must(cleave_array_create(
        runtime, &CLEAVE_ARRAY(.dtype = CLEAVE_INT32, CLEAVE_SHAPE(rows / length + 1)), &offsets));
    must(cleave_acquire(offsets, CLEAVE_OUT, &bounds));
    for (int64_t i = 0; i < bounds->count; i++) {
        bool is_inner = i > 0 && i < bounds->count - 1;
        int64_t shift = is_inner ? (int64_t)(scramble((uint64_t)i) % (uint64_t)length) : 0;
        CLEAVE_AT(int32_t, *bounds, i) = (int32_t)(i * length - shift);
    }
    cleave_release(bounds);
}

static void run(void) {
    if (offsets.array)
        must(cleave_reduce_segments(&result, data, CLEAVE_SUM, offsets, 0, NULL));
    else
        must(cleave_scan(&result, data, CLEAVE_SUM, (int)setting("axis", 0), NULL));
    must(cleave_wait(runtime));
}

static void prepare(void) {
    cleave_array_spec spec = CLEAVE_ARRAY(CLEAVE_SHAPE(setting("rows", 1), setting("columns", 1)));
    must(cleave_runtime_create(&CLEAVE_CONFIG(.devices = "host"), &runtime));
    must(cleave_dtype_parse(setting_text("dtype", "float64"), &spec.dtype));
    must(cleave_array_create(runtime, &spec, &data));
    must(cleave_assign(data, cleave_int(1), NULL));
    if (setting("segment", 0) > 0)
        make_offsets(spec.shape[0], setting("segment", 0));
    run();
}

static void clear(void) {
    must(cleave_fill(result, NULL, 0, NULL));
    must(cleave_wait(runtime));
}

static double value_at(const cleave_buffer *values, int64_t i, int64_t j) {
    if (cleave_dtype_kind(values->dtype) != CLEAVE_KIND_FLOAT)
        return (double)CLEAVE_AT2(int64_t, *values, i, j);
    return values->item_size == 4 ? CLEAVE_AT2(float, *values, i, j)
                                  : CLEAVE_AT2(double, *values, i, j);
}

/* Every element is 1, so a result is a count, rounded once. */
static bool is_right(void) {
    const cleave_buffer *sums, *bounds = NULL;
    const bool is_along_rows = setting("axis", 0) == 1;
    bool matches = true;
    must(cleave_acquire(result, CLEAVE_IN, &sums));
    if (offsets.array)
        must(cleave_acquire(offsets, CLEAVE_IN, &bounds));
    for (int64_t i = 0; i < sums->shape[0]; i++)
        for (int64_t j = 0; j < sums->shape[1]; j++) {
            int64_t count =
                bounds ? CLEAVE_AT(int32_t, *bounds, i + 1) - CLEAVE_AT(int32_t, *bounds, i)
                       : (is_along_rows ? j : i) + 1;
            matches &=
                value_at(sums, i, j) == (sums->item_size == 4 ? (float)count : (double)count);
        }
    cleave_release(bounds);
    cleave_release(sums);
    return matches;
}

const contestant scan_contestants[] = {{"cleave-scan", prepare, clear, run, is_right}, {0}};
