/* A trial's life: its arrays, and the check of its result against the host's. */
#include "trial.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void must(cleave_status status) {
    if (status == CLEAVE_OK)
        return;
    fprintf(stderr, "workloads: %s\n", cleave_error_message());
    _Exit(1);
}

const cleave_dtype *dtype_named(const char *name) {
    const cleave_dtype *dtype;
    must(cleave_dtype_parse(name, &dtype));
    return dtype; /* numbers need no releasing */
}

int64_t bytes_of(cleave_view view) {
    return cleave_count(view) * cleave_dtype_size(view.dtype);
}

void stream_every_array(trial *t) {
    for (int i = 0; i < t->array_count; i++)
        t->least.streamed_bytes += bytes_of(t->arrays[i]);
}

static cleave_status zero_half(cleave_view array, uint64_t seed) {
    cleave_view keeps;
    CLEAVE_TRY(cleave_array_create_like(array, CLEAVE_BOOL, &keeps));
    CLEAVE_TRY(cleave_random(keeps, seed, NULL));
    CLEAVE_TRY(cleave_multiply(&array, array, keeps, NULL));
    return cleave_array_destroy(keeps);
}

static cleave_status generate(const trial *t, cleave_view array, contents kind) {
    uint64_t seed = (uint64_t)t->array_count + 1;
    switch (kind) {
    case RANDOM:
        return cleave_random(array, seed, NULL);
    case PERMUTATION:
        return cleave_random_permutation(array, seed, NULL);
    case ASCENDING:
        return cleave_iota(array, cleave_int(0), cleave_int(1), NULL);
    case BINNED:
        return cleave_random_integers(array, 0, t->row->bins, seed, NULL);
    case SKEWED:
        CLEAVE_TRY(cleave_random_permutation(array, seed, NULL));
        return zero_half(array, seed + MOST_TRIAL_ARRAYS);
    case SKEWED_BINS:
        CLEAVE_TRY(cleave_random_integers(array, 0, t->row->bins, seed, NULL));
        return zero_half(array, seed + MOST_TRIAL_ARRAYS);
    default:
        return cleave_fill(array, NULL, 0, NULL);
    }
}

/* The test double would take far longer to generate them. */
static void copy_contents(cleave_view array, cleave_view source) {
    const cleave_buffer *values;
    must(cleave_acquire(source, CLEAVE_IN, &values));
    must(cleave_write(array, values->data, (size_t)bytes_of(array)));
    cleave_release(values);
}

cleave_view add_array(trial *t, contents kind, cleave_array_spec spec) {
    if (t->array_count == MOST_TRIAL_ARRAYS)
        must(cleave_fail(CLEAVE_ERR_INVALID, "%s has too many arrays", t->row->name));
    if (!spec.dtype)
        spec.dtype = dtype_named(t->row->dtype);
    cleave_view array;
    must(cleave_array_create(t->runtime, &spec, &array));
    if (t->reference)
        copy_contents(array, t->reference->arrays[t->array_count]);
    else
        must(generate(t, array, kind));
    must(cleave_update_device(array, NULL));
    t->contents[t->array_count] = kind;
    t->arrays[t->array_count++] = array;
    return array;
}

void trial_step(trial *t) {
    t->row->operation->step(t);
    must(cleave_wait(t->runtime));
}

static double float_at(const cleave_buffer *values, int64_t i) {
    return values->item_size == 4 ? ((const float *)values->data)[i]
                                  : ((const double *)values->data)[i];
}

static bool are_close(const cleave_buffer *found, const cleave_buffer *expected) {
    const double share = found->item_size == 4 ? 1e-6 : 1e-9;
    for (int64_t i = 0; i < found->count; i++) {
        const double ours = float_at(found, i), theirs = float_at(expected, i);
        if (ours != theirs && !(fabs(ours - theirs) <= share * fabs(theirs)))
            return false;
    }
    return true;
}

void trial_check(const trial *t) {
    cleave_view result = t->arrays[t->array_count - 1];
    const cleave_buffer *found, *expected;
    must(cleave_acquire(result, CLEAVE_IN, &found));
    must(cleave_acquire(t->reference->arrays[t->array_count - 1], CLEAVE_IN, &expected));
    bool is_right = memcmp(found->data, expected->data, (size_t)bytes_of(result)) == 0;
    if (!is_right && t->row->operation->rounds_freely)
        is_right = are_close(found, expected);
    cleave_release(found);
    cleave_release(expected);
    if (!is_right)
        must(cleave_fail(CLEAVE_ERR_TASK, "%s differs from the host's result", t->row->name));
}

void trial_end(trial *t) {
    for (int i = 0; i < t->array_count; i++)
        must(cleave_array_destroy(t->arrays[i]));
    must(cleave_wait(t->runtime));
}
