/* Exports a view as a DLPack tensor. */
#include "interop/base/outgoing.h"
#include "interop/dlpack/abi.h"

#include <cleave/arrow_abi.h>
#include <cleave/dlpack.h>

/* The consumer is given one of the two structs. */
typedef struct tensor_block {
    struct DLManagedTensorVersioned versioned;
    struct DLManagedTensor legacy;
    exported *data;
    int64_t strides[CLEAVE_MAX_DIMS];
} tensor_block;

static void delete_block(tensor_block *block) {
    export_release(block->data);
    free(block);
}

static void delete_versioned(struct DLManagedTensorVersioned *tensor) {
    delete_block(tensor->manager_ctx);
}

static void delete_legacy(struct DLManagedTensor *tensor) {
    delete_block(tensor->manager_ctx);
}

static bool can_go_out(const outgoing *out, int ndim, const int64_t *shape, const int64_t *strides,
                       int64_t item_size) {
    for (int d = 0; d < ndim; d++)
        if (shape[d] > 1 &&
            (strides[d] % item_size != 0 || (out->no_negative_strides && strides[d] < 0)))
            return false;
    return true;
}

/* A device may hold some of a record's bytes only, so a field's strides there are known late. */
static cleave_status export_or_copy(outgoing *out, cleave_view view, exported **data) {
    int64_t item_size = cleave_dtype_size(view.dtype);
    if (!out->must_copy && can_go_out(out, view.ndim, view.shape, view.strides, item_size)) {
        CLEAVE_TRY(export_views(out->runtime, &view, 1, out->device, data));
        const cleave_buffer *buffer = &(*data)->views[0].buffer;
        if (can_go_out(out, buffer->ndim, buffer->shape, buffer->strides, item_size))
            return CLEAVE_OK;
        export_release(*data);
    }
    out->must_copy = true;
    CLEAVE_TRY(outgoing_copy(out, &view));
    return export_views(out->runtime, &view, 1, out->device, data);
}

static void describe(tensor_block *block, int code, bool is_copy) {
    cleave_buffer *buffer = &block->data->views[0].buffer;
    const device *d = block->data->device;
    for (int axis = 0; axis < buffer->ndim; axis++) {
        /* A stride that is never taken means nothing, but consumers check its sign too. */
        int64_t stride = buffer->strides[axis] / buffer->item_size;
        block->strides[axis] = buffer->shape[axis] > 1 ? stride : abs64(stride);
    }
    dlpack_tensor tensor = {.data = buffer->data,
                            .device_type = device_is_gpu(d) ? ARROW_DEVICE_CUDA : ARROW_DEVICE_CPU,
                            .device_id = device_is_gpu(d) ? d->ordinal : 0,
                            .ndim = buffer->ndim,
                            .code = (uint8_t)code,
                            .bits = (uint8_t)(8 * buffer->item_size),
                            .lanes = 1,
                            .shape = buffer->shape,
                            .strides = block->strides};
    block->legacy = (struct DLManagedTensor){tensor, block, delete_legacy};
    block->versioned =
        (struct DLManagedTensorVersioned){.major = DLPACK_MAJOR,
                                          .minor = DLPACK_MINOR,
                                          .manager_ctx = block,
                                          .deleter = delete_versioned,
                                          .flags = is_copy ? DLPACK_COPIED : DLPACK_READ_ONLY,
                                          .dl_tensor = tensor};
}

static cleave_status fill_block(tensor_block *block, outgoing *out, cleave_view view,
                                void *stream) {
    int code = 0;
    while (code < DLPACK_CODES && dlpack_kind(code) != cleave_dtype_kind(view.dtype))
        code++;
    if (code == DLPACK_CODES ||
        !cleave_dtype_number(dlpack_kind(code), cleave_dtype_size(view.dtype)))
        return FAIL(CLEAVE_ERR_UNSUPPORTED, "DLPack has no type for the %s of array '%s'",
                    cleave_dtype_name(view.dtype), cleave_name_of(view));
    CLEAVE_TRY(export_or_copy(out, view, &block->data));
    describe(block, code, out->must_copy);
    cleave_status status =
        (intptr_t)stream == -1 ? CLEAVE_OK : export_order_stream(block->data, stream);
    if (status != CLEAVE_OK)
        export_release(block->data);
    return status;
}

static cleave_status export_block(cleave_view view, void *stream,
                                  const cleave_export_options *options, tensor_block **result) {
    outgoing out;
    CLEAVE_TRY(outgoing_begin(&out, &view, options));
    tensor_block *block = malloc(sizeof *block);
    cleave_status status = block ? fill_block(block, &out, view, stream) : out_of_memory();
    if (status == CLEAVE_OK)
        *result = block;
    else
        free(block);
    (void)outgoing_end(&out, status);
    return status;
}

static cleave_status export_slab(cleave_view view, void *stream,
                                 const cleave_export_options *options, const void *output,
                                 tensor_block **result) {
    if (!output)
        return FAIL(CLEAVE_ERR_INVALID, "exporting a tensor needs an output");
    const section_use use = {view, CLEAVE_IN};
    cleave_part slab;
    section s;
    *result = NULL;
    CLEAVE_TRY(outgoing_visit(&s, &view, &use, 1, options, &slab));
    cleave_status status = slab_visit_end(&s, export_block(slab.view, stream, options, result));
    if (status != CLEAVE_OK && *result)
        delete_block(*result);
    return status;
}

cleave_status cleave_dlpack_export(cleave_view view, void *stream,
                                   const cleave_export_options *options,
                                   struct DLManagedTensorVersioned **tensor) {
    tensor_block *block;
    CLEAVE_TRY(export_slab(view, stream, options, tensor, &block));
    *tensor = &block->versioned;
    return CLEAVE_OK;
}

cleave_status cleave_dlpack_export_legacy(cleave_view view, void *stream,
                                          const cleave_export_options *options,
                                          struct DLManagedTensor **tensor) {
    tensor_block *block;
    CLEAVE_TRY(export_slab(view, stream, options, tensor, &block));
    *tensor = &block->legacy;
    return CLEAVE_OK;
}
