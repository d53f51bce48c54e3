/* Creating arrays, from a spec or like a view. Those in the caller's memory are made in borrow.c.
 */
#include "runtime/creation.h"

#include "core/host_time.h"
#include "core/options.h"
#include "core/partition_like.h"
#include "core/scope.h"
#include "core/view.h"
#include "runtime/balance.h"

static cleave_status discard_if_failed(const cleave_view *array, cleave_status status) {
    if (status == CLEAVE_OK)
        return CLEAVE_OK;
    cleave_runtime *rt = array_of(array)->runtime;
    runtime_lock(rt);
    array_release(array_of(array));
    runtime_unlock(rt);
    return status;
}

cleave_status array_prepare(cleave_runtime *rt, const cleave_array_spec *spec, cleave_view *array) {
    COUNT_HOST_TIME();
    CLEAVE_TRY(scope_make_room());
    CLEAVE_TRY(array_new(rt, spec, array));
    scope_own(array->array);
    if (!spec->layout.balance)
        return CLEAVE_OK;
    axis_split *rows = array->ndim > 0 ? array_of(array)->store.partition.split : NULL;
    return discard_if_failed(array, balance_rows(spec->layout.balance, rows));
}

static void hand_over(const cleave_view *made, cleave_view *array) {
    cleave_runtime *rt = array_of(made)->runtime;
    runtime_lock(rt);
    array_register(array_of(made));
    runtime_unlock(rt);
    *array = *made;
}

cleave_status cleave_array_create(cleave_runtime *rt, const cleave_array_spec *given,
                                  cleave_view *array) {
    if (!rt || !given || !array)
        return FAIL(CLEAVE_ERR_INVALID, "creating an array needs a runtime, a spec and an output");
    cleave_array_spec spec;
    cleave_view made;
    CLEAVE_TRY(options_read(&spec, sizeof spec, given, "cleave_array_spec"));
    CLEAVE_TRY(array_prepare(rt, &spec, &made));
    hand_over(&made, array);
    return CLEAVE_OK;
}

static cleave_status create_like(const cleave_view *like, const cleave_dtype *dtype,
                                 bool keeps_padding, cleave_view *array) {
    COUNT_HOST_TIME();
    CLEAVE_TRY(view_check(like));
    if (!array)
        return FAIL(CLEAVE_ERR_INVALID, "creating an array needs an output");
    array_object *source = array_of(like);
    const partition *from = &source->store.partition;
    const geometry *g = &source->store.geometry;
    cleave_view inside = array_inside_view(source), made;
    bool is_whole = view_equal(like, &inside);
    bool copies = from->split_count == 0 || (is_whole && like->ndim > 0);
    bool follows = !copies && like->ndim > 0 && cleave_count(*like) > 0;

    cleave_array_spec spec =
        CLEAVE_ARRAY(.dtype = dtype ? dtype : like->dtype, .ndim = like->ndim,
                     .layout.replicated = copies || follows,
                     .device_range =
                         on_device(copies || follows ? NO_HOME : cleave_home_device(*like)),
                     .padding = keeps_padding && is_whole ? from->padding : 0);
    memcpy(spec.shape, like->shape, sizeof spec.shape);
    CLEAVE_TRY(array_prepare(source->runtime, &spec, &made));
    partition *p = &array_of(&made)->store.partition;
    if (copies)
        CLEAVE_TRY(discard_if_failed(&made, partition_copy(p, from, g)));
    if (follows)
        CLEAVE_TRY(discard_if_failed(&made, partition_follow(p, from, g, like)));
    hand_over(&made, array);
    return CLEAVE_OK;
}

cleave_status cleave_array_create_like(cleave_view like, const cleave_dtype *dtype,
                                       cleave_view *array) {
    return create_like(&like, dtype, true, array);
}

cleave_status array_create_dense_like(cleave_view like, const cleave_dtype *dtype,
                                      cleave_view *array) {
    return create_like(&like, dtype, false, array);
}

cleave_view cleave_new_array(cleave_runtime *rt, const cleave_array_spec *spec) {
    cleave_view array;
    return view_result(&array, cleave_array_create(rt, spec, &array));
}

cleave_view cleave_new_like(cleave_view like, const cleave_dtype *dtype) {
    cleave_view array;
    return view_result(&array, cleave_array_create_like(like, dtype, &array));
}
