/* An array object's life, and the public questions about it. */
#include "scheduler/graph/array.h"

#include "core/fork.h"
#include "core/layout.h"
#include "core/shape.h"
#include "core/view.h"
#include "scheduler/graph/access_list.h"
#include "scheduler/graph/dry/history.h"

#include <inttypes.h>
#include <stdio.h>

cleave_view array_whole_view(array_object *array) {
    const geometry *g = &array->store.geometry;
    cleave_view view = {.array = array->handle, .dtype = array->dtype, .ndim = g->ndim};
    for (int d = 0; d < g->ndim; d++) {
        view.shape[d] = g->extent[geometry_axis(g, d)];
        view.strides[d] = g->pitch[geometry_axis(g, d)];
    }
    return view;
}

cleave_view array_inside_view(array_object *array) {
    cleave_view view = array_whole_view(array);
    for (int d = 0; d < view.ndim; d++)
        view_narrow(&view, d, array_padding(array), view.shape[d] - array_padding(array));
    return view;
}

cleave_view array_region_view(array_object *array, const region *r) {
    const geometry *g = &array->store.geometry;
    bool is_record = cleave_dtype_kind(array->dtype) == CLEAVE_KIND_RECORD;
    cleave_view view = {.array = array->handle, .dtype = is_record ? CLEAVE_UINT8 : array->dtype};
    for (int a = 0; a < r->axes; a++) {
        view.offset += r->axis[a].start * g->pitch[a];
        if (r->axis[a].count == 1)
            continue;
        view.shape[view.ndim] = r->axis[a].count;
        view.strides[view.ndim++] = r->axis[a].step * g->pitch[a];
    }
    return view;
}

/* As in NumPy, the dimensions of a sub-array dtype become the array's own. */
static cleave_status resolve_shape(const cleave_array_spec *spec, cleave_view *outline) {
    int64_t bytes;
    if (!spec->dtype)
        return FAIL(CLEAVE_ERR_INVALID, "an array needs a dtype");
    CLEAVE_TRY(shape_check(spec->ndim, spec->shape, cleave_dtype_size(spec->dtype), &bytes));
    if (spec->fortran_order && cleave_dtype_kind(spec->dtype) == CLEAVE_KIND_SUBARRAY)
        return FAIL(CLEAVE_ERR_UNSUPPORTED, "an array of sub-arrays cannot be in Fortran order");
    if ((unsigned)spec->host_memory > CLEAVE_HOST_MANAGED)
        return FAIL(CLEAVE_ERR_INVALID, "%d is no kind of host memory", (int)spec->host_memory);
    *outline = (cleave_view){.dtype = spec->dtype, .ndim = spec->ndim};
    memcpy(outline->shape, spec->shape, sizeof spec->shape);
    return view_expand_subarrays(outline);
}

static cleave_status add_padding(cleave_view *outline, int64_t padding) {
    int64_t bytes;
    if (padding < 0 || padding > SHAPE_MAX_BYTES)
        return FAIL(CLEAVE_ERR_INVALID, "%" PRId64 " is no width of padding", padding);
    for (int d = 0; d < outline->ndim; d++)
        outline->shape[d] += 2 * padding;
    return shape_check(outline->ndim, outline->shape, cleave_dtype_size(outline->dtype), &bytes);
}

/* A rank's CPU workers are shared out among those of its devices that are chosen and no GPUs. */
static void count_workers(const cleave_runtime *rt, device_set chosen, int *workers) {
    const device *devices = rt->machine.devices;
    for (int first = chosen.first, end; first >= 0; first = end) {
        int sharers = 0, earlier = 0;
        for (end = first; end >= 0 && devices[end].rank == devices[first].rank;
             end = device_set_next(chosen, end))
            sharers += !device_is_gpu(&devices[end]);
        for (int d = first; d != end; d = device_set_next(chosen, d)) {
            int64_t own = 1;
            if (!device_is_gpu(&devices[d])) {
                own = even_cut(rt->placement.workers, sharers, earlier + 1) -
                      even_cut(rt->placement.workers, sharers, earlier);
                earlier++;
            }
            *workers++ = (int)max64(own, 1);
        }
    }
}

static cleave_status split_over_devices(const cleave_runtime *rt, const cleave_array_spec *spec,
                                        store *s) {
    const cleave_layout *layout = &spec->layout;
    cleave_status status = runtime_check_devices(rt, layout->devices, spec->device_range);
    if (status != CLEAVE_OK)
        return FAIL(status, "the layout: %s", cleave_error_message());
    layout_devices on = {device_set_named(layout->devices, spec->device_range, runtime_scope(rt)),
                         rt->machine.count};
    if (on.chosen.count == 0)
        on.chosen = device_set_of_range(runtime_scope(rt));
    if (layout->parts != CLEAVE_PER_WORKER)
        return partition_init(&s->partition, layout, &s->geometry, &on);
    int *workers = malloc(((size_t)on.chosen.count + 1) * sizeof *workers);
    if (!workers)
        return out_of_memory();
    count_workers(rt, on.chosen, workers);
    on.workers = workers;
    status = partition_init(&s->partition, layout, &s->geometry, &on);
    free(workers);
    return status;
}

/* The parts are those of the array without its padding. */
static cleave_status lay_out(const cleave_runtime *rt, const cleave_array_spec *spec,
                             cleave_view outline, store *s) {
    geometry_init(&s->geometry, outline.dtype, outline.ndim, outline.shape, spec->fortran_order);
    CLEAVE_TRY(split_over_devices(rt, spec, s));
    if (spec->padding == 0)
        return CLEAVE_OK;
    CLEAVE_TRY(add_padding(&outline, spec->padding));
    geometry_init(&s->geometry, outline.dtype, outline.ndim, outline.shape, spec->fortran_order);
    s->partition.padding = outline.ndim > 0 ? spec->padding : 0;
    return CLEAVE_OK;
}

cleave_status array_new(cleave_runtime *rt, const cleave_array_spec *spec, cleave_view *whole) {
    CLEAVE_TRY(fork_check());
    cleave_view outline;
    CLEAVE_TRY(resolve_shape(spec, &outline));
    array_object *array = malloc(sizeof *array);
    if (!array)
        return out_of_memory();
    *array = (array_object){.runtime = rt, .references = 1};
    store *s = &array->store;
    store_init(s);
    list_init(&array->link);
    list_init(&array->pairs);
    array->is_local = rt->cluster && !runtime_spans_ranks(rt);
    list_init(&array->access_lists.idle);
    s->host_memory = spec->host_memory;
    cleave_status status = lay_out(rt, spec, outline, s);
    if (status == CLEAVE_OK && !(array->handle = handle_open(array)))
        status = out_of_memory();
    if (status != CLEAVE_OK) {
        store_clear(s);
        free(array);
        return status;
    }
    array->dtype = cleave_dtype_retain(outline.dtype);
    array->creator = current_task && current_task->runtime == rt ? current_task->item.order : 0;
    if (spec->name)
        snprintf(array->name, sizeof array->name, "%s", spec->name);
    *whole = array_inside_view(array);
    return CLEAVE_OK;
}

/* The others' numbers are the same on every rank, so local arrays are counted apart. */
void array_register(array_object *array) {
    cleave_runtime *rt = array->runtime;
    uint64_t number = array->is_local ? ++rt->last_local_array_id : ++rt->last_array_id;
    array->id = number | (uint64_t)array->is_local << 62;
    if (array->name[0] == '\0')
        snprintf(array->name, sizeof array->name, "%s#%" PRIu64, array->is_local ? "local " : "",
                 number);
    list_append(&rt->arrays, &array->link);
}

void pair_memory_free(pair_memory *pair) {
    list_remove(&pair->link);
    map_clear(&pair->cells);
    free(pair);
}

void array_release(array_object *array) {
    if (--array->references > 0)
        return;
    handle_free(array->handle);
    list_remove(&array->link);
    map_clear(&array->history);
    map_clear(&array->holders);
    LIST_EACH (pair_memory, pair, &array->pairs, link)
        pair_memory_free(pair);
    dry_array_free(array->dry);
    access_lists_clear(&array->store);
    store_clear(&array->store);
    if (array->lender)
        lender_release(array->lender, &array->runtime->machine);
    cleave_dtype_release(array->dtype);
    free(array);
}

bool array_is_given_to_kernel(const cleave_array *handle) {
    for (int i = 0; current_task && i < current_task->arg_count; i++)
        if (array_of_store(current_task->needs[i].store)->handle == handle)
            return true;
    return false;
}

cleave_runtime *cleave_runtime_of(cleave_view view) {
    return view_is_live(&view) ? array_of(&view)->runtime : NULL;
}

const char *cleave_name_of(cleave_view view) {
    return view_is_live(&view) ? array_of(&view)->name : "";
}
