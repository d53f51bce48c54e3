/* Scopes, and the conveniences that go with them. */
#include "tests/support/harness.h"
#include "tests/support/kernels.h"

#include <cleave/arrow.h>
#include <cleave/arrow_abi.h>

#include <complex.h>
#include <pthread.h>

static bool lives(cleave_view view) {
    return cleave_runtime_of(view) != NULL;
}

static cleave_view new_vector(cleave_runtime *rt) {
    return CLEAVE_NEW(rt, CLEAVE_INT64, CLEAVE_SHAPE(4));
}

static cleave_status fail_after_temporaries(cleave_view x, cleave_view *made) {
    CLEAVE_SCOPE();
    CLEAVE_TRY(cleave_add(&made[0], x, x, NULL));
    CLEAVE_TRY(cleave_ones_like(x, NULL, &made[1], NULL));
    return cleave_copy(&made[2], cleave_at(made[0], 0, 99), NULL);
}

static void a_failure_frees_the_temporaries_and_keeps_its_message(void **state) {
    cleave_view x = make_counting(*state, 8, 0), made[3] = {{0}};
    FAILS(fail_after_temporaries(x, made), CLEAVE_ERR_INDEX, "index 99");
    assert_true(made[1].array && !lives(made[0]) && !lives(made[1]) && lives(x));
    OK(cleave_array_destroy(x));
    assert_int_equal(settled_stats(*state).device_bytes, 0);
}

static void keep_passes_one_scope_and_detach_all(void **state) {
    cleave_view outer, dropped, kept, detached, returned;
    {
        CLEAVE_SCOPE();
        outer = new_vector(*state);
        {
            CLEAVE_SCOPE();
            dropped = new_vector(*state);
            kept = new_vector(*state);
            detached = cleave_detach(new_vector(*state));
            returned = cleave_keep(new_vector(*state));
            (void)cleave_keep(cleave_keep(cleave_rows(kept, 1, 2)));
            (void)cleave_keep(outer);
            OK(cleave_array_destroy(new_vector(*state)));
        }
        assert_true(!lives(dropped) && lives(outer) && lives(kept) && lives(returned));
        (void)cleave_keep(returned);
    }
    assert_true(!lives(outer) && !lives(kept) && lives(detached) && lives(returned));
    assert_true(lives(cleave_keep(detached)));
}

static void many_arrays_come_and_go_in_one_scope(void **state) {
    cleave_view survivors[100];
    cleave_scope scope = cleave_scope_begin();
    for (int i = 0; i < 10 * COUNT_OF(survivors); i++) {
        if (i % 10 != 0)
            OK(cleave_array_destroy(survivors[i / 10]));
        survivors[i / 10] = new_vector(*state);
    }
    OK(cleave_scope_end(&scope, CLEAVE_OK));
    for (int i = 0; i < COUNT_OF(survivors); i++)
        assert_true(survivors[i].array && !lives(survivors[i]));
}

static void a_plan_outlasts_the_scope_that_made_it(void **state) {
    cleave_view data = make_counting(*state, 8, 0), index = INTEGERS(*state, 0, 7, 0, 3, 5);
    cleave_view offsets = INTEGERS(*state, 0, 0, 3, 8);
    for (int pass = 0; pass < 3; pass++) {
        CLEAVE_SCOPE();
        cleave_view taken = {0}, sums = {0};
        OK(cleave_gather(&taken, data, index, 0, NULL));
        OK(cleave_reduce_segments(&sums, data, CLEAVE_SUM, offsets, 0, NULL));
        HOLDS(taken, int64_t, 7, 0, 3, 5);
        HOLDS(sums, int64_t, 3, 25);
    }
}

static void so_do_an_export_and_the_table_made_of_it(void **state) {
    struct ArrowSchema schema;
    struct ArrowDeviceArray array;
    cleave_table table;
    {
        CLEAVE_SCOPE();
        cleave_column column = {.values = cleave_index(make_counting(*state, 5, 0), "::2")};
        OK(cleave_arrow_export(&column, 1, NULL, &schema, &array));
        OK(cleave_arrow_import(*state, &schema, &array, &table));
    }
    HOLDS(table.columns[0].values, int64_t, 0, 2, 4);
    cleave_table_destroy(&table);
    schema.release(&schema);
}

static cleave_status triple(void *view) {
    CLEAVE_SCOPE();
    cleave_view *x = view, twice = {0};
    CLEAVE_TRY(cleave_add(&twice, *x, *x, NULL));
    return cleave_add(x, *x, twice, NULL);
}

static cleave_status triple_in_kernel(const cleave_call *call) {
    cleave_view x = *(const cleave_view *)call->params;
    return triple(&x);
}

static void scopes_work_in_kernels_and_recordings(void **state) {
    static const cleave_kernel kernel = CLEAVE_KERNEL(.name = "triple", .cpu = triple_in_kernel);
    cleave_view x = make_counting(*state, 3, 0);
    cleave_recording *recording;
    OK(cleave_submit(*state,
                     &CLEAVE_TASK(.kernel = &kernel, .on_host = true, CLEAVE_PARAMS(x),
                                  CLEAVE_ARGS(cleave_for_children(cleave_inout(x)))),
                     NULL));
    {
        CLEAVE_SCOPE();
        OK(cleave_record(*state, triple, &x, &recording));
    }
    OK(cleave_replay(recording, 2, NULL));
    HOLDS(x, int64_t, 0, 81, 162);
    cleave_recording_destroy(recording);
    OK(cleave_array_destroy(x));
    assert_int_equal(settled_stats(*state).device_bytes, 0);
}

static void bound_memory_comes_back_and_its_failure_is_reported(void **state) {
    int64_t memory[2] = {0};
    const cleave_array_spec spec = CLEAVE_ARRAY(.dtype = CLEAVE_INT64, CLEAVE_SHAPE(2));
    const char message[] = "it broke";
    for (int i = 0; i < 3; i++) {
        cleave_scope scope = cleave_scope_begin();
        cleave_view x;
        OK(cleave_array_bind(*state, &spec, memory, &x));
        OK(CLEAVE_FILL(x, 5, NULL));
        if (i == 0) {
            OK(cleave_scope_end(&scope, CLEAVE_OK));
            assert_true(memory[0] == 5 && memory[1] == 5);
            continue;
        }
        OK(cleave_submit(*state,
                         &CLEAVE_TASK(.kernel = &failing_kernel, CLEAVE_PARAMS(message),
                                      CLEAVE_ARGS(cleave_inout(x))),
                         NULL));
        if (i == 1)
            FAILS(cleave_scope_end(&scope, CLEAVE_OK), CLEAVE_ERR_TASK, message);
        else
            FAILS(cleave_scope_end(&scope, cleave_fail(CLEAVE_ERR_IO, "first")), CLEAVE_ERR_IO,
                  "first");
        assert_false(lives(x));
        FAILS(cleave_wait(*state), CLEAVE_ERR_TASK, message);
    }
}

typedef struct other_thread {
    cleave_runtime *runtime;
    cleave_scope *scope;
    cleave_view made;
    cleave_status ended;
} other_thread;

static void *create_and_end(void *context) {
    other_thread *other = context;
    other->made = new_vector(other->runtime);
    other->ended = cleave_scope_end(other->scope, CLEAVE_OK);
    return NULL;
}

static void a_scope_is_ended_once_and_by_its_thread(void **state) {
    cleave_scope outer = cleave_scope_begin(), inner = cleave_scope_begin();
    cleave_view own = new_vector(*state);
    other_thread other = {*state, &inner};
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, create_and_end, &other), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
    assert_int_equal(other.ended, CLEAVE_ERR_INVALID);
    OK(cleave_scope_end(&outer, CLEAVE_OK));
    assert_true(!lives(own) && lives(other.made));
    FAILS(cleave_scope_end(&inner, CLEAVE_OK), CLEAVE_ERR_INVALID, "not open");
    FAILS(cleave_scope_end(&outer, CLEAVE_OK), CLEAVE_ERR_INVALID, "not open");
    FAILS(cleave_scope_end(NULL, CLEAVE_OK), CLEAVE_ERR_INVALID, "not open");
}

static void the_runtime_may_end_before_the_scope(void **state) {
    cleave_scope scope = cleave_scope_begin();
    OK(CLEAVE_FILL(new_vector(*state), 1, NULL));
    cleave_view later = new_vector(restart_with(state, NULL));
    OK(cleave_scope_end(&scope, CLEAVE_OK));
    assert_false(lives(later));
}

static void a_failed_creation_is_reported_by_the_call_that_uses_it(void **state) {
    cleave_view bad = CLEAVE_NEW(*state, CLEAVE_INT8, CLEAVE_SHAPE(-3));
    FAILS(CLEAVE_FILL(cleave_keep(cleave_new_like(bad, NULL)), 1, NULL), CLEAVE_ERR_INVALID,
          "negative length");
}

static void a_fill_converts_any_c_number(void **state) {
    cleave_view x = CLEAVE_NEW(*state, CLEAVE_FLOAT32, CLEAVE_SHAPE(3));
    OK(CLEAVE_FILL(cleave_at(x, 0, 0), -2, NULL));
    OK(CLEAVE_FILL(cleave_at(x, 0, 1), 1.5, NULL));
    OK(CLEAVE_FILL(cleave_at(x, 0, 2), (bool)true, NULL));
    HOLDS(x, float, -2, 1.5F, 1);
#ifdef __FLT16_MAX__
    OK(CLEAVE_FILL(x, __extension__(_Float16) 0.5, NULL));
    HOLDS(x, float, 0.5F, 0.5F, 0.5F);
#endif
    FAILS(CLEAVE_FILL(x, 2.0 * I, NULL), CLEAVE_ERR_INVALID, "complex");
    x = CLEAVE_NEW(*state, CLEAVE_COMPLEX128, CLEAVE_SHAPE(1));
    OK(CLEAVE_FILL(x, 1.0F + 2.0F * I, NULL));
    HOLDS(x, double, 1, 2);
    x = CLEAVE_NEW(*state, CLEAVE_UINT64, CLEAVE_SHAPE(1));
    OK(CLEAVE_FILL(x, UINT64_MAX, NULL));
    HOLDS(x, uint64_t, UINT64_MAX);
    FAILS(CLEAVE_FILL(x, -1, NULL), CLEAVE_ERR_INVALID, "-1");
}

static void statuses_have_names(void **state) {
    (void)state;
    assert_string_equal(cleave_status_name(CLEAVE_OK), "CLEAVE_OK");
    assert_string_equal(cleave_status_name(CLEAVE_ERR_TASK), "CLEAVE_ERR_TASK");
    assert_string_equal(cleave_status_name(CLEAVE_ERR_TASK + 1), "unknown status");
}

SUITE_MAIN(SUITE_TEST(a_failure_frees_the_temporaries_and_keeps_its_message),
           SUITE_TEST(keep_passes_one_scope_and_detach_all),
           SUITE_TEST(many_arrays_come_and_go_in_one_scope),
           SUITE_TEST(a_plan_outlasts_the_scope_that_made_it),
           SUITE_TEST(so_do_an_export_and_the_table_made_of_it),
           SUITE_TEST(scopes_work_in_kernels_and_recordings),
           SUITE_TEST(bound_memory_comes_back_and_its_failure_is_reported),
           SUITE_TEST(a_scope_is_ended_once_and_by_its_thread),
           SUITE_TEST(the_runtime_may_end_before_the_scope),
           SUITE_TEST(a_failed_creation_is_reported_by_the_call_that_uses_it),
           SUITE_TEST(a_fill_converts_any_c_number), cmocka_unit_test(statuses_have_names))
