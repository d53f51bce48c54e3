/* Imports a DLPack tensor as an array. */
#include "core/shape.h"
#include "interop/base/slabs.h"
#include "interop/dlpack/abi.h"
#include "runtime/slab_visit.h"

#include <cleave/dlpack.h>

/* Has one of the two structs. */
typedef struct foreign_tensor {
    foreign foreign;
    struct DLManagedTensorVersioned *versioned;
    struct DLManagedTensor *legacy;
} foreign_tensor;

static void call_deleter(foreign *self) {
    const foreign_tensor *t = CONTAINER_OF(self, foreign_tensor, foreign);
    if (t->versioned && t->versioned->deleter)
        t->versioned->deleter(t->versioned);
    if (t->legacy && t->legacy->deleter)
        t->legacy->deleter(t->legacy);
}

static cleave_status read_elements(const dlpack_tensor *t, foreign_elements *e) {
    e->dtype = t->bits % 8 == 0 ? cleave_dtype_number(dlpack_kind(t->code), t->bits / 8) : NULL;
    if (!e->dtype || t->lanes != 1)
        return FAIL(CLEAVE_ERR_UNSUPPORTED,
                    "there is no dtype for type code %d of %d bits in %d %s", t->code, t->bits,
                    t->lanes, t->lanes == 1 ? "lane" : "lanes");
    if (t->ndim > CLEAVE_MAX_DIMS)
        return FAIL(CLEAVE_ERR_UNSUPPORTED, "it has %d dimensions, and the limit is %d",
                    (int)t->ndim, CLEAVE_MAX_DIMS);
    if (t->ndim > 0 && !t->shape)
        return FAIL(CLEAVE_ERR_FORMAT, "its shape is NULL");
    int64_t bytes;
    if (shape_check(t->ndim, t->shape, t->bits / 8, &bytes) != CLEAVE_OK)
        return CLEAVE_ERR_FORMAT;
    if (bytes > 0 && (!t->data || t->byte_offset > (uint64_t)SHAPE_MAX_BYTES))
        return FAIL(CLEAVE_ERR_FORMAT, "its data is NULL, or its byte_offset overflows");
    e->first = bytes > 0 ? (char *)t->data + t->byte_offset : NULL;
    e->ndim = t->ndim;
    e->shape = t->shape;
    e->strides = t->strides;
    return CLEAVE_OK;
}

static cleave_status import_tensor(cleave_runtime *rt, foreign_tensor *t, void *stream,
                                   cleave_view *view) {
    if (!rt || !view || (!t->versioned && !t->legacy))
        return FAIL(CLEAVE_ERR_INVALID, "it needs a runtime, a tensor and an output");
    if (t->versioned && t->versioned->major != DLPACK_MAJOR)
        return FAIL(CLEAVE_ERR_UNSUPPORTED, "its major version is %u, not %d",
                    (unsigned)t->versioned->major, DLPACK_MAJOR);
    const dlpack_tensor *tensor = t->versioned ? &t->versioned->dl_tensor : &t->legacy->dl_tensor;
    foreign *f = &t->foreign;
    foreign_elements elements = {.is_read_only =
                                     t->versioned && (t->versioned->flags & DLPACK_READ_ONLY)};
    CLEAVE_TRY(read_elements(tensor, &elements));
    CLEAVE_TRY(foreign_locate(f, rt, tensor->device_type, tensor->device_id));
    /* Pinned and managed memory say device 0, whichever GPU wrote them. */
    if (f->gpu >= 0 && (intptr_t)stream != -1)
        CLEAVE_TRY(producer_fence_after_stream(rt, f->gpu, stream, !f->is_on_gpu, &f->produced));
    return foreign_view(f, &elements, view);
}

static cleave_status import_slab(cleave_runtime *rt, foreign_tensor *t, void *stream,
                                 cleave_view *view) {
    if (!rt || !rt->cluster)
        return import_tensor(rt, t, stream, view);
    cleave_view own = {0};
    section s;
    CLEAVE_TRY(runtime_check_may_wait(IMPORTING_SLABS));
    CLEAVE_TRY(section_begin(&s, rt, &(section_plan){.name = IMPORTING_SLABS}));
    cleave_status status = slab_visit_end(&s, import_tensor(rt, t, stream, view ? &own : NULL));
    if (status == CLEAVE_OK)
        status = slabs_join_imported(&t->foreign, NULL, own, view);
    (void)cleave_array_destroy(own);
    return status;
}

typedef cleave_status (*importer)(cleave_runtime *rt, foreign_tensor *t, void *stream,
                                  cleave_view *view);

static cleave_status take_tensor(importer import, cleave_runtime *rt,
                                 struct DLManagedTensorVersioned *versioned,
                                 struct DLManagedTensor *legacy, void *stream, cleave_view *view) {
    foreign_tensor given = {{.references = 1, .give_back = call_deleter}, versioned, legacy};
    foreign_tensor *t = malloc(sizeof *t);
    if (!t) {
        call_deleter(&given.foreign);
        return out_of_memory();
    }
    *t = given;
    cleave_status status = import(rt, t, stream, view);
    if (status != CLEAVE_OK)
        cleave_fail(status, "importing a DLPack tensor: %s", cleave_error_message());
    return foreign_end(&t->foreign, status);
}

cleave_status cleave_dlpack_import(cleave_runtime *rt, struct DLManagedTensorVersioned *tensor,
                                   void *stream, cleave_view *view) {
    return take_tensor(import_tensor, rt, tensor, NULL, stream, view);
}

cleave_status cleave_dlpack_import_legacy(cleave_runtime *rt, struct DLManagedTensor *tensor,
                                          void *stream, cleave_view *view) {
    return take_tensor(import_tensor, rt, NULL, tensor, stream, view);
}

cleave_status cleave_dlpack_import_slab(cleave_runtime *rt, struct DLManagedTensorVersioned *tensor,
                                        void *stream, cleave_view *view) {
    return take_tensor(import_slab, rt, tensor, NULL, stream, view);
}

cleave_status cleave_dlpack_import_slab_legacy(cleave_runtime *rt, struct DLManagedTensor *tensor,
                                               void *stream, cleave_view *view) {
    return take_tensor(import_slab, rt, NULL, tensor, stream, view);
}
