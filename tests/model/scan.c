/* Scans and segmented reductions of any view, into a new array or into another view, even one of
 * the same array. */
#include "tests/model/model.h"
#include "tests/support/scan_oracle.h"

#include <stdlib.h>

#define MOST_SEGMENTS 12

typedef struct request {
    cleave_view in, offsets; /* a scan has no offsets */
    cleave_reduction op;
    int axis;
    bool is_exclusive;
} request;

static request draw_request(model *m) {
    static const cleave_reduction ops[] = {CLEAVE_SUM, CLEAVE_PROD, CLEAVE_MIN, CLEAVE_MAX,
                                           CLEAVE_AND, CLEAVE_OR,   CLEAVE_XOR};
    request r = {model_view(m), .op = ops[random_between(&m->random, 0, COUNT_OF(ops) - 1)]};
    if (cleave_dtype_kind(r.in.dtype) == CLEAVE_KIND_RECORD)
        r.in = cleave_field(r.in, "b");
    r.axis = (int)random_between(&m->random, -1, r.in.ndim - 1);
    r.axis = r.axis < 0 ? CLEAVE_ALL_AXES : r.axis;
    return r;
}

static cleave_status submit(model *m, const request *r, cleave_view *out, cleave_future **done) {
    cleave_options options =
        CLEAVE_OPTIONS(.stream = model_stream(m), .exclusive = r->is_exclusive, .done = done);
    return r->offsets.array
               ? cleave_reduce_segments(out, r->in, r->op, r->offsets, r->axis, &options)
               : cleave_scan(out, r->in, r->op, r->axis, &options);
}

static void check_request(model *m, const request *r, char *expected, size_t size) {
    cleave_view out = {0};
    OK(submit(m, r, &out, NULL));
    check_bytes(out, expected, size, __FILE__, __LINE__);
    for (int tries = 0; tries < 20; tries++) {
        cleave_view to = tries == 0 && random_one_in(&m->random, 2) ? r->in : model_view(m);
        if (cleave_dtype_equal(to.dtype, out.dtype) && model_fit(m, &to, &out)) {
            OK(submit(m, r, &to, NULL));
            model_store(m, to, expected);
            break;
        }
    }
    OK(cleave_array_destroy(out));
    free(expected);
}

MODEL_STEP(scan, 2) {
    request r = draw_request(m);
    r.is_exclusive = random_one_in(&m->random, 2);
    size_t size;
    char *values = model_load(m, r.in);
    char *expected = oracle_scan(&r.in, values, r.op, r.axis, r.is_exclusive, &size);
    check_request(m, &r, expected, size);
    free(values);
}

/* The result of a failed call is `in` itself, which must keep its values. */
static void fail_on_an_offset(model *m, request r) {
    int64_t length = r.in.shape[r.axis];
    int64_t *offsets = calloc((size_t)length + 1, sizeof *offsets);
    offsets[random_between(&m->random, 0, length)] = random_one_in(&m->random, 2) ? -1 : length + 1;
    r.offsets = make_vector(m->runtime, CLEAVE_INT64, length + 1, 2, offsets);
    r.op = CLEAVE_MAX;
    cleave_future *failed;
    OK(submit(m, &r, &r.in, &failed));
    OK(cleave_array_destroy(r.offsets));
    model_recover(m, r.in, failed, CLEAVE_ERR_INDEX, "is out of range");
    free(offsets);
}

MODEL_STEP(reduce_segments, 2) {
    request r = draw_request(m);
    if (r.axis >= 0 && cleave_count(r.in) > 0 && random_one_in(&m->random, 8)) {
        fail_on_an_offset(m, r);
        return;
    }
    int64_t length = r.axis < 0 ? cleave_count(r.in) : r.in.shape[r.axis];
    int64_t count = random_between(&m->random, 0, MOST_SEGMENTS), offsets[MOST_SEGMENTS + 1];
    for (int64_t i = 0, at = 0; i <= count; i++)
        offsets[i] = at =
            min64(at + random_between(&m->random, 0, 2 * length / (count + 1) + 1), length);
    r.offsets =
        make_vector(m->runtime, CLEAVE_INT64, count + 1, random_between(&m->random, 1, 3), offsets);
    size_t size;
    char *values = model_load(m, r.in);
    char *expected = oracle_segments(&r.in, values, r.op, r.axis, offsets, count, &size);
    check_request(m, &r, expected, size);
    OK(cleave_array_destroy(r.offsets));
    free(values);
}
