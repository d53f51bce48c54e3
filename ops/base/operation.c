/* Begins and ends a built-in operation, and keeps its temporaries. */
#include "ops/base/operation.h"

#include "core/host_time.h"
#include "core/shape.h"
#include "core/view.h"
#include "ops/base/frame.h"
#include "ranks/agreement.h"
#include "ranks/transcript.h"
#include "runtime/creation.h"
#include "runtime/dispatch.h"
#include "runtime/group.h"
#include "scheduler/graph/array.h"

#include <inttypes.h>

cleave_status operation_begin(operation *op, const cleave_view *views, int count,
                              const cleave_options *options) {
    return operation_begin_taking(op, views, count, options, 0);
}

cleave_status operation_begin_taking(operation *op, const cleave_view *views, int count,
                                     const cleave_options *options, unsigned keywords) {
    for (int i = 0; i < count; i++) {
        CLEAVE_TRY(view_check(&views[i]));
        if (array_of(&views[i])->runtime != array_of(&views[0])->runtime)
            return FAIL(CLEAVE_ERR_INVALID, "arrays '%s' and '%s' belong to different runtimes",
                        array_of(&views[0])->name, array_of(&views[i])->name);
    }
    *op = (operation){.runtime = array_of(&views[0])->runtime};
    CLEAVE_TRY(options_read(&op->options, sizeof op->options, options, "cleave_options"));
    op->options.any_order |= group_allows_any_order(op->options.group);
    CLEAVE_TRY(keywords_check(&op->options, keywords));
    const cleave_options ordering = without_keywords(op->options);
    COUNT_HOST_TIME();
    CLEAVE_TRY(
        group_open(op->runtime, &ordering, (task_traits){.is_built_in = true}, 0, &op->group));
    if (op->runtime->dry_run)
        host_time_enter();
    return CLEAVE_OK;
}

cleave_status operation_end(operation *op, cleave_status status) {
    for (int64_t i = 0; i < op->temporaries.count; i++)
        (void)cleave_array_destroy((cleave_view){.array = op->temporaries.items[i]});
    VECTOR_FREE(&op->temporaries);
    for (int i = 0; i < op->new_output_count && status != CLEAVE_OK; i++) {
        (void)cleave_array_destroy(*op->new_outputs[i]);
        *op->new_outputs[i] = (cleave_view){0};
    }
    COUNT_HOST_TIME();
    if (op->runtime->dry_run)
        host_time_leave();
    return cleave_group_end(op->group, status);
}

cleave_status operation_wait(operation *op) {
    COUNT_HOST_TIME();
    if (op->runtime->dry_run)
        host_time_leave();
    return cleave_group_wait(op->group);
}

void operation_note(const operation *op, const void *object, size_t size) {
    for (size_t at = 0; at < size && runtime_spans_ranks(op->runtime); at++)
        fingerprint_add(((const unsigned char *)object)[at]);
}

cleave_status operation_submit(const operation *op, cleave_task description) {
    description.group = op->group;
    return submit_plain(op->runtime, &description, NULL);
}

cleave_status operation_submit_with_cost(const operation *op, cleave_task description,
                                         cost_hint cost) {
    description.group = op->group;
    submission s;
    CLEAVE_TRY(submission_from_task(&description, &s));
    s.hooks.cost = cost;
    return dispatch_submit(op->runtime, &s, NULL);
}

typedef struct repeated_part {
    operation_part part;
    cleave_options options;
    max_align_t params[];
} repeated_part;

/* Each call has temporaries of its own. */
static cleave_status call_part(cleave_runtime *rt, const submission *s) {
    const repeated_part *p = s->task.params;
    operation op;
    (void)rt;
    CLEAVE_TRY(operation_begin(
        &op, &s->task.args->view, 1,
        &CLEAVE_OPTIONS(.group = s->task.group, .any_order = p->options.any_order)));
    op.options = p->options;
    return operation_end(&op, p->part(&op, p->params));
}

cleave_status operation_call(operation *op, operation_part part, cleave_task description) {
    if (!transcript_in_progress(op->runtime) || !runtime_spans_ranks(op->runtime))
        return part(op, description.params);
    const size_t size = sizeof(repeated_part) + description.params_size;
    repeated_part *p = malloc(size);
    if (!p)
        return out_of_memory();
    *p = (repeated_part){part, op->options};
    memcpy(p->params, description.params, description.params_size);
    description.params = p;
    description.params_size = size;
    description.group = op->group;
    cleave_status status =
        transcript_call_blocking(op->runtime, &(submission){.task = description}, call_part);
    free(p);
    return status;
}

cleave_status operation_own(operation *op, cleave_view array) {
    cleave_status status = VECTOR_PUSH(&op->temporaries, array.array);
    if (status != CLEAVE_OK)
        (void)cleave_array_destroy(array);
    return status;
}

cleave_status operation_temporary(operation *op, const cleave_array_spec *spec,
                                  cleave_view *array) {
    CLEAVE_TRY(cleave_array_create(op->runtime, spec, array));
    return operation_own(op, *array);
}

/* Shreds would make as many parts, so those get even parts on the same devices. */
static cleave_status create_like(const operation *op, cleave_view like, const cleave_dtype *dtype,
                                 cleave_view *array) {
    CLEAVE_TRY(view_check(&like));
    if (!view_is_in_shreds(&like))
        return array_create_dense_like(like, dtype, array);
    const partition *p = &array_of(&like)->store.partition;
    cleave_array_spec spec = CLEAVE_ARRAY(.dtype = dtype ? dtype : like.dtype, .ndim = like.ndim);
    memcpy(spec.shape, like.shape, sizeof spec.shape);
    spec_set_devices(&spec, p->devices);
    return cleave_array_create(op->runtime, &spec, array);
}

cleave_status operation_temporary_like(operation *op, cleave_view like, const cleave_dtype *dtype,
                                       cleave_view *array) {
    CLEAVE_TRY(create_like(op, like, dtype, array));
    return operation_own(op, *array);
}

cleave_status operation_check_size(const cleave_runtime *rt, int ndim, const int64_t *shape,
                                   const cleave_dtype *dtype) {
    int64_t bytes, capacity = machine_capacity(&rt->machine);
    CLEAVE_TRY(shape_check(ndim, shape, cleave_dtype_size(dtype), &bytes));
    if (bytes <= capacity)
        return CLEAVE_OK;
    return FAIL(CLEAVE_ERR_MEMORY,
                "%s of shape %s needs %" PRId64 " bytes, but all of the job's memory is %" PRId64,
                cleave_dtype_name(dtype), shape_format(ndim, shape).text, bytes, capacity);
}

/* The caller's own memory may be a mapped file of any size. */
cleave_status operation_check_view_size(const operation *op, const cleave_view *view) {
    if (array_of(view)->lender || view_has_repeats(view))
        return CLEAVE_OK;
    return operation_check_size(op->runtime, view->ndim, view->shape, view->dtype);
}

cleave_status operation_output(operation *op, cleave_view *out, const cleave_array_spec *spec,
                               const cleave_view *like) {
    if (!out)
        return FAIL(CLEAVE_ERR_INVALID, "the output is NULL");
    if (!out->array && out->status == CLEAVE_OK) {
        if (op->new_output_count == MOST_OUTPUTS)
            return FAIL(CLEAVE_ERR_UNSUPPORTED, "an operation makes at most %d arrays",
                        MOST_OUTPUTS);
        CLEAVE_TRY(operation_check_size(op->runtime, spec->ndim, spec->shape, spec->dtype));
        CLEAVE_TRY(like ? create_like(op, *like, spec->dtype, out)
                        : cleave_array_create(op->runtime, spec, out));
        op->new_outputs[op->new_output_count++] = out;
        return CLEAVE_OK;
    }
    CLEAVE_TRY(view_check(out));
    if (array_of(out)->runtime != op->runtime || view_has_repeats(out))
        return FAIL(CLEAVE_ERR_INVALID, "output '%s' is a broadcast view or of another runtime",
                    array_of(out)->name);
    if (!cleave_dtype_equal(out->dtype, spec->dtype) ||
        !shape_equal(out->ndim, out->shape, spec->ndim, spec->shape))
        return FAIL(CLEAVE_ERR_INVALID, "output '%s' is %s of shape %s, but the result is %s of %s",
                    array_of(out)->name, cleave_dtype_name(out->dtype),
                    shape_format(out->ndim, out->shape).text, cleave_dtype_name(spec->dtype),
                    shape_format(spec->ndim, spec->shape).text);
    return operation_check_view_size(op, out);
}

bool operation_promote(operation *op, cleave_view *out, cleave_view temporary) {
    if (out->array || out->status != CLEAVE_OK || op->new_output_count == MOST_OUTPUTS)
        return false;
    for (int64_t i = 0; i < op->temporaries.count; i++)
        if (op->temporaries.items[i] == temporary.array) {
            op->temporaries.items[i] = op->temporaries.items[--op->temporaries.count];
            op->new_outputs[op->new_output_count++] = out;
            *out = temporary;
            return true;
        }
    return false;
}

int64_t operation_budget(const operation *op) {
    return runtime_census(op->runtime)->tightest->budget;
}

int64_t operation_task_bytes(const operation *op) {
    return operation_budget(op) / 3;
}

int operation_concurrency(const operation *op, int device_index) {
    const machine *m = &op->runtime->machine;
    const device *d =
        &m->devices[device_index == NO_HOME ? runtime_scope(op->runtime).first : device_index];
    return device_is_gpu(d) ? 1 : op->runtime->placement.workers;
}

bool operation_has_one_memory(const operation *op) {
    const device_census *devices = runtime_census(op->runtime);
    return devices->range.count == 1 && devices->of_kind[CLEAVE_DEVICE_HOST] == 1;
}

bool views_overlap(const cleave_view *a, const cleave_view *b) {
    if (a->array != b->array || cleave_count(*a) * cleave_dtype_size(a->dtype) == 0 ||
        cleave_count(*b) * cleave_dtype_size(b->dtype) == 0)
        return false;
    const geometry *g = &array_of(a)->store.geometry;
    region first, second;
    bool exact;
    return geometry_footprint(g, a, &first, &exact) != CLEAVE_OK ||
           geometry_footprint(g, b, &second, &exact) != CLEAVE_OK ||
           region_overlaps(&first, &second);
}
