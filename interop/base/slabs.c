/* An export keeps a view's memory where it is, whether that is the producer's or a converted copy.
 * So each rank exports its local array, and lends that memory to the joined one. */
#include "interop/base/slabs.h"

#include "runtime/export.h"
#include "runtime/slab.h"
#include "runtime/slab_visit.h"

#include <cleave/ranks.h>

static void release_export(void *data) {
    export_release(data);
}

static cleave_status export_own(const foreign *f, const cleave_view *own, exported **data,
                                fence **produced) {
    if (!cleave_is_contiguous(*own))
        return FAIL(CLEAVE_ERR_UNSUPPORTED, "rank %d's slab is not contiguous in C order",
                    cleave_rank(f->runtime));
    CLEAVE_TRY(export_views(f->runtime, own, 1, f->is_on_gpu ? f->gpu : EXPORT_ON_HOST, data));
    const gpu_event *event = (*data)->event;
    return event ? producer_fence_after_event(f->runtime, f->gpu, event->native, produced)
                 : CLEAVE_OK;
}

static cleave_status lend_export(const foreign *f, const char *name, const cleave_view *own,
                                 exported *data, cleave_view *joined) {
    const array_object *local = array_of(own);
    void *memory = data->views[0].buffer.data;
    cleave_share share = {f->gpu, own->shape[0], memory};
    cleave_array_spec spec = CLEAVE_ARRAY(.name = name, .dtype = own->dtype, .ndim = own->ndim,
                                          .host_memory = local->store.host_memory,
                                          .release = release_export, .release_context = data);
    memcpy(spec.shape, own->shape, sizeof spec.shape);
    if (f->is_on_gpu)
        spec.layout = (cleave_layout){.parts = 1, .shares = &share};
    return slab_join(f->runtime, &spec, (slab_memory){f->is_on_gpu, memory, local->is_read_only},
                     joined);
}

cleave_status slabs_join_imported(const foreign *f, const char *name, cleave_view own,
                                  cleave_view *joined) {
    cleave_runtime *rt = f->runtime;
    exported *data = NULL;
    fence *produced = NULL;
    cleave_view whole = {0};
    section s;
    CLEAVE_TRY(section_begin(&s, rt, &(section_plan){.name = IMPORTING_SLABS}));
    cleave_status status = slab_visit_end(&s, export_own(f, &own, &data, &produced));
    if (status == CLEAVE_OK && data)
        status = lend_export(f, name, &own, data, &whole);
    if (status == CLEAVE_OK)
        status =
            cleave_agree(rt, produced ? producer_await(array_of(&whole), produced) : CLEAVE_OK);
    producer_fence_release(rt, produced);
    if (status == CLEAVE_OK)
        *joined = whole;
    else if (whole.array)
        (void)cleave_array_destroy(whole);
    else if (data)
        export_release(data);
    return status;
}
