/* Exports columns to Arrow. */
#include "interop/arrow/export.h"

#include "core/time_unit.h"
#include "core/view.h"
#include "interop/arrow/bitmap.h"
#include "interop/arrow/times.h"
#include "ops/copy/copy.h"

#include <cleave/copy.h>

/* All buffers are one export, behind one event. Every node has a reference, since a consumer may
 * move a child out and keep it (A4). */
typedef struct shared_export {
    atomic_long references;
    exported *data;
} shared_export;

/* The pointers to the children follow them. */
typedef struct node_block {
    shared_export *shared;
    const void *buffers[2];
    struct ArrowArray children[];
} node_block;

typedef VECTOR(cleave_view) view_list;

static void drop_reference(shared_export *shared) {
    if (atomic_fetch_sub(&shared->references, 1) != 1)
        return;
    if (shared->data)
        export_release(shared->data);
    free(shared);
}

static void release_array(struct ArrowArray *array) {
    node_block *block = array->private_data;
    for (int64_t i = 0; i < array->n_children; i++)
        if (array->children[i]->release)
            array->children[i]->release(array->children[i]);
    drop_reference(block->shared);
    free(block);
    array->release = NULL;
}

/* Replaces booleans by their bitmap. */
static cleave_status pack(outgoing *out, cleave_view *view) {
    cleave_view flat = *view;
    int64_t count = cleave_count(*view), bytes = ceil_div(count, 8);
    if (view->ndim != 1) {
        CLEAVE_TRY(outgoing_temporary(out, CLEAVE_BOOL, 1, &count, &flat));
        CLEAVE_TRY(assign_for_library(cleave_reshape(flat, view->ndim, view->shape), *view, NULL));
    }
    CLEAVE_TRY(outgoing_temporary(out, CLEAVE_UINT8, 1, &bytes, view));
    return bitmap_pack(*view, flat);
}

static cleave_status add_buffer(view_list *buffers, outgoing *out, cleave_view view) {
    if (!view.array)
        return CLEAVE_OK;
    if (cleave_dtype_kind(view.dtype) == CLEAVE_KIND_BOOL)
        CLEAVE_TRY(pack(out, &view));
    return VECTOR_PUSH(buffers, view);
}

static bool holds_times(const arrow_node *node) {
    return node->values.array && dtype_is_time(node->values.dtype);
}

/* A node's mask, then its values, where it has them. Times always have a mask. */
static cleave_status add_buffers(view_list *buffers, outgoing *out, const arrow_node *node,
                                 int64_t begin, int64_t end) {
    cleave_view mask = node->mask, values = node->values;
    if (mask.array)
        view_narrow(&mask, 0, begin, end);
    if (values.array)
        view_narrow(&values, 0, begin, end);
    if (values.array && cleave_dtype_kind(values.dtype) != CLEAVE_KIND_BOOL &&
        (out->must_copy || !cleave_is_contiguous(values)))
        CLEAVE_TRY(outgoing_copy(out, &values));
    if (holds_times(node))
        CLEAVE_TRY(times_mask_nat(out, values, &mask));
    if (arrow_format_is_narrow_time(node->format))
        CLEAVE_TRY(times_narrow(out, cleave_name_of(node->values), mask, &values));
    CLEAVE_TRY(add_buffer(buffers, out, mask));
    return add_buffer(buffers, out, values);
}

static cleave_status export_buffers(const arrow_layout *layout, outgoing *out, int64_t begin,
                                    int64_t end, exported **data) {
    view_list buffers = {0};
    cleave_status status = CLEAVE_OK;
    for (int64_t i = 0; i < layout->nodes.count && status == CLEAVE_OK; i++)
        status = add_buffers(&buffers, out, &layout->nodes.items[i], begin, end);
    if (status == CLEAVE_OK)
        status = export_views(out->runtime, buffers.items, (int)buffers.count, out->device, data);
    VECTOR_FREE(&buffers);
    return status;
}

typedef struct builder {
    shared_export *shared;
    int64_t rows;
    const arrow_node *next_node;
    const struct exported_view *next_buffer;
} builder;

static cleave_status build_array(builder *b, struct ArrowArray *array) {
    const arrow_node *node = b->next_node++;
    size_t count = (size_t)node->child_count;
    node_block *block = calloc(1, sizeof *block + count * (sizeof *array + sizeof(void *)));
    if (!block)
        return out_of_memory();
    block->shared = b->shared;
    b->shared->references++;
    if (node->mask.array || holds_times(node))
        block->buffers[0] = (b->next_buffer++)->buffer.data;
    if (node->values.array)
        block->buffers[1] = (b->next_buffer++)->buffer.data;
    int64_t length = b->rows * node->per_row, nulls = block->buffers[0] ? -1 : 0;
    /* On a GPU, counting would mean waiting. Elsewhere it tells that times have no NaT. */
    if (nulls != 0 && holds_times(node) && !device_is_gpu(b->shared->data->device))
        nulls = length - bitmap_count(block->buffers[0], length);
    if (nulls == 0 && !node->mask.array)
        block->buffers[0] = NULL;
    *array =
        (struct ArrowArray){.length = length,
                            .null_count = nulls,
                            .n_buffers = node->values.array ? 2 : 1,
                            .buffers = block->buffers,
                            .children = (struct ArrowArray **)(void *)(block->children + count),
                            .release = release_array,
                            .private_data = block};
    for (size_t i = 0; i < count; i++) {
        array->children[array->n_children++] = &block->children[i];
        CLEAVE_TRY(build_array(b, &block->children[i]));
    }
    return CLEAVE_OK;
}

static cleave_status build_device_array(const arrow_layout *layout, shared_export *shared,
                                        int64_t rows, struct ArrowDeviceArray *array) {
    exported *data = shared->data;
    bool on_gpu = device_is_gpu(data->device);
    struct ArrowDeviceArray built = {.device_id = on_gpu ? data->device->ordinal : -1,
                                     .device_type = on_gpu ? ARROW_DEVICE_CUDA : ARROW_DEVICE_CPU,
                                     .sync_event = data->event ? &data->event->native : NULL};
    cleave_status status =
        build_array(&(builder){shared, rows, layout->nodes.items, data->views}, &built.array);
    if (status == CLEAVE_OK)
        *array = built;
    else if (built.array.release)
        built.array.release(&built.array);
    return status;
}

cleave_status arrow_export_rows(const arrow_layout *layout, outgoing *out, int64_t begin,
                                int64_t end, struct ArrowDeviceArray *array) {
    shared_export *shared = malloc(sizeof *shared);
    if (!shared)
        return out_of_memory();
    *shared = (shared_export){.references = 1};
    cleave_status status = export_buffers(layout, out, begin, end, &shared->data);
    if (status == CLEAVE_OK)
        status = build_device_array(layout, shared, end - begin, array);
    drop_reference(shared);
    return status;
}

static cleave_status add_use(arrow_visit *v, cleave_view view) {
    return view.array ? VECTOR_PUSH(&v->uses, ((section_use){view, CLEAVE_IN})) : CLEAVE_OK;
}

static cleave_status add_uses(arrow_visit *v, const arrow_layout *layout) {
    for (int64_t i = 0; i < layout->nodes.count; i++) {
        CLEAVE_TRY(add_use(v, layout->nodes.items[i].values));
        CLEAVE_TRY(add_use(v, layout->nodes.items[i].mask));
    }
    return CLEAVE_OK;
}

cleave_status arrow_visit_begin(arrow_visit *v, const arrow_layout *layout,
                                const cleave_export_options *options, cleave_part *slab) {
    *v = (arrow_visit){.heads = layout->first};
    for (int d = 1; d < v->heads.ndim; d++)
        v->heads.shape[d] = min64(v->heads.shape[d], 1);
    cleave_status status = add_uses(v, layout);
    if (status == CLEAVE_OK)
        status = outgoing_visit(&v->section, &v->heads, v->uses.items, (int)v->uses.count, options,
                                slab);
    if (status != CLEAVE_OK)
        VECTOR_FREE(&v->uses);
    return status;
}

cleave_status arrow_visit_end(arrow_visit *v, cleave_status status) {
    status = slab_visit_end(&v->section, status);
    VECTOR_FREE(&v->uses);
    return status;
}

/* Even after a failure there may be a schema to release. */
static cleave_status export_rows(const arrow_layout *layout, const cleave_part *slab,
                                 const cleave_export_options *options, struct ArrowSchema *schema,
                                 struct ArrowDeviceArray *array) {
    outgoing out;
    cleave_view rows = layout->first;
    view_narrow(&rows, 0, slab->begin[0], slab->end[0]);
    CLEAVE_TRY(outgoing_begin(&out, &rows, options));
    CLEAVE_TRY(arrow_layout_schema(layout, schema));
    return outgoing_end(&out, arrow_export_rows(layout, &out, slab->begin[0], slab->end[0], array));
}

static cleave_status export_slab(const arrow_layout *layout, const cleave_export_options *options,
                                 struct ArrowSchema *schema, struct ArrowDeviceArray *array) {
    struct ArrowSchema built_schema = {0};
    struct ArrowDeviceArray built = {0};
    arrow_visit v;
    cleave_part slab;
    CLEAVE_TRY(arrow_visit_begin(&v, layout, options, &slab));
    cleave_status status =
        arrow_visit_end(&v, export_rows(layout, &slab, options, &built_schema, &built));
    if (status == CLEAVE_OK) {
        *schema = built_schema;
        *array = built;
        return CLEAVE_OK;
    }
    if (built_schema.release)
        built_schema.release(&built_schema);
    if (built.array.release)
        built.array.release(&built.array);
    return status;
}

cleave_status cleave_arrow_export(const cleave_column *columns, int count,
                                  const cleave_export_options *options, struct ArrowSchema *schema,
                                  struct ArrowDeviceArray *array) {
    if (!schema || !array)
        return FAIL(CLEAVE_ERR_INVALID, "exporting columns needs a schema and an array to fill");
    arrow_layout layout;
    cleave_status status = arrow_layout_init(&layout, columns, count);
    if (status == CLEAVE_OK)
        status = export_slab(&layout, options, schema, array);
    arrow_layout_free(&layout);
    return status;
}
