/* Finds where another library's memory lies, and makes arrays in it. */
#include "interop/base/foreign.h"

#include "core/dtype.h"
#include "core/shape.h"
#include "ops/copy/copy.h"

#include <cleave/arrow_abi.h>
#include <cleave/copy.h>

#include <inttypes.h>

static int gpu_with_ordinal(const machine *m, int64_t ordinal) {
    for (int i = 0; i < m->here_count; i++)
        if (device_is_gpu(m->here[i]) && m->here[i]->ordinal == ordinal)
            return m->here[i]->index;
    return -1;
}

cleave_status foreign_locate(foreign *f, cleave_runtime *rt, int32_t device_type,
                             int64_t device_id) {
    const machine *m = &rt->machine;
    f->runtime = rt;
    f->gpu = device_type == ARROW_DEVICE_CPU ? -1 : gpu_with_ordinal(m, device_id);
    f->is_on_gpu = device_type == ARROW_DEVICE_CUDA;
    if (f->is_on_gpu && f->gpu < 0)
        return FAIL(CLEAVE_ERR_UNSUPPORTED,
                    "the data is on CUDA device %" PRId64 ", which this runtime does not use",
                    device_id);
    if (f->is_on_gpu && runtime_spans_ranks(rt))
        return FAIL(CLEAVE_ERR_UNSUPPORTED,
                    "across ranks, data on a GPU can be imported only as each rank's slab");
    if (f->is_on_gpu || device_type == ARROW_DEVICE_CPU)
        return CLEAVE_OK;
    if (device_type != ARROW_DEVICE_CUDA_HOST && device_type != ARROW_DEVICE_CUDA_MANAGED)
        return FAIL(CLEAVE_ERR_UNSUPPORTED, "device type %d is neither the CPU nor CUDA",
                    (int)device_type);
    f->host_memory =
        device_type == ARROW_DEVICE_CUDA_HOST ? CLEAVE_HOST_PINNED : CLEAVE_HOST_MANAGED;
    if (f->gpu < 0 && m->gpu)
        f->gpu = m->gpu->index;
    return CLEAVE_OK;
}

static void drop_reference(void *context) {
    foreign *f = context;
    if (atomic_fetch_sub(&f->references, 1) != 1)
        return;
    f->give_back(f);
    free(f);
}

/* The producer may be Cleave itself, so its callback may change the message. */
cleave_status foreign_end(foreign *f, cleave_status status) {
    failure *cause = status == CLEAVE_OK ? NULL : failure_capture(status, 0);
    producer_fence_release(f->runtime, f->produced);
    drop_reference(f);
    status = failure_report(cause);
    failure_release(cause);
    return status;
}

static cleave_status borrow(foreign *f, cleave_array_spec spec, char *data, cleave_view *array) {
    cleave_share share = {f->gpu, spec.shape[0], data};
    if (f->is_on_gpu)
        spec.layout = (cleave_layout){.parts = 1, .shares = &share};
    spec.host_memory = f->host_memory;
    spec.release = drop_reference;
    spec.release_context = f;
    CLEAVE_TRY(f->is_on_gpu ? cleave_array_adopt(f->runtime, &spec, array)
                            : cleave_array_bind(f->runtime, &spec, data, array));
    f->references++;
    cleave_status status = f->produced ? producer_await(array_of(array), f->produced) : CLEAVE_OK;
    if (status != CLEAVE_OK)
        (void)cleave_array_destroy(*array);
    return status;
}

/* The axes along which a view moves, widest stride first, in elements and without sign. */
typedef struct movement_list {
    int count;
    int64_t stride[CLEAVE_MAX_DIMS];
    int64_t reach[CLEAVE_MAX_DIMS + 1]; /* of this axis and all after it together */
} movement_list;

/* Fills the view's strides, and its offset from the lowest element. */
static cleave_status list_movements(const int64_t *strides, cleave_view *view, movement_list *m) {
    int64_t item_size = cleave_dtype_size(view->dtype), room = SHAPE_MAX_BYTES / item_size;
    *m = (movement_list){0};
    for (int d = 0; d < view->ndim; d++) {
        int64_t steps = view->shape[d] - 1, stride = steps > 0 ? strides[d] : 0;
        if (steps > 0 && (stride > room / steps || stride < -room / steps))
            return FAIL(CLEAVE_ERR_FORMAT, "a stride of %" PRId64 " on axis %d overflows", stride,
                        d);
        room -= abs64(stride) * steps;
        view->strides[d] = stride * item_size;
        view->offset -= min64(view->strides[d], 0) * steps;
        if (steps == 0)
            continue;
        int at = m->count++;
        for (; at > 0 && m->stride[at - 1] < abs64(stride); at--) {
            m->stride[at] = m->stride[at - 1];
            m->reach[at] = m->reach[at - 1];
        }
        m->stride[at] = abs64(stride);
        m->reach[at] = abs64(stride) * steps;
    }
    for (int i = m->count - 1; i >= 0; i--)
        m->reach[i] += m->reach[i + 1];
    return CLEAVE_OK;
}

/* Whether each axis steps over all the narrower ones, so that no two elements coincide. */
static bool movements_nest(const movement_list *m) {
    for (int i = 0; i < m->count; i++)
        if (m->stride[i] <= m->reach[i + 1])
            return false;
    return true;
}

/* Shapes the array beneath a strided view like the one from which it was presumably sliced. The
 * view is then a region of it, and the memory between its elements is left alone. The last row may
 * reach past the producer's memory, but no part of the view has a cell there. */
static void shape_base(const movement_list *m, cleave_array_spec *base) {
    int64_t pitch = 0, common = 0;
    bool nests = movements_nest(m);
    base->ndim = 0;
    for (int i = 0; i <= m->count; i++) {
        int64_t stride = i < m->count ? m->stride[i] : 1;
        common = gcd64(common, stride);
        bool is_pitch = nests && common == stride && base->ndim < CLEAVE_MAX_DIMS - 1;
        if (pitch == 1 || (stride != 1 && !is_pitch))
            continue;
        base->shape[base->ndim++] = pitch == 0 ? m->reach[0] / stride + 1 : pitch / stride;
        pitch = stride;
    }
}

static cleave_status view_in_place(foreign *f, const foreign_elements *e, cleave_array_spec spec,
                                   cleave_view *result) {
    int64_t dense[CLEAVE_MAX_DIMS];
    shape_dense_strides(e->ndim, e->shape, 1, dense);
    cleave_view view = {.dtype = spec.dtype, .ndim = e->ndim}, whole;
    memcpy(view.shape, spec.shape, sizeof view.shape);
    movement_list m;
    CLEAVE_TRY(list_movements(e->strides ? e->strides : dense, &view, &m));
    bool is_dense =
        e->ndim > 0 && (!e->strides || shape_is_dense(e->ndim, e->shape, e->strides, 1));
    if (!is_dense)
        shape_base(&m, &spec);
    CLEAVE_TRY(borrow(f, spec, (char *)e->first - view.offset, &whole));
    array_of(&whole)->is_read_only = e->is_read_only || !movements_nest(&m);
    view.array = whole.array;
    *result = is_dense ? whole : view;
    return CLEAVE_OK;
}

/* Opaque elements have no alignment, so they can be copied from wherever they lie. */
static cleave_status copy_misaligned(foreign *f, const foreign_elements *e, cleave_array_spec spec,
                                     cleave_view copy) {
    CLEAVE_TRY(dtype_opaque(cleave_dtype_size(e->dtype), &spec.dtype));
    copy.dtype = spec.dtype;
    cleave_view source;
    cleave_status status = view_in_place(f, e, spec, &source);
    if (status == CLEAVE_OK) {
        status = assign_for_library(copy, source, NULL);
        (void)cleave_array_destroy(source);
    }
    cleave_dtype_release(spec.dtype);
    return status;
}

cleave_status foreign_create(const foreign *f, const char *name, const cleave_dtype *dtype,
                             int ndim, const int64_t *shape, cleave_view *array) {
    cleave_array_spec spec =
        CLEAVE_ARRAY(.name = name, .dtype = dtype, .ndim = ndim,
                     .device_range = on_device(f->is_on_gpu ? f->gpu : NO_HOME));
    for (int d = 0; d < ndim; d++)
        spec.shape[d] = shape[d];
    return cleave_array_create(f->runtime, &spec, array);
}

cleave_status foreign_view(foreign *f, const foreign_elements *e, cleave_view *view) {
    cleave_array_spec spec = CLEAVE_ARRAY(.name = e->name, .dtype = e->dtype, .ndim = e->ndim);
    for (int d = 0; d < e->ndim; d++)
        spec.shape[d] = e->shape[d];
    bool is_empty = shape_count(e->ndim, e->shape) * cleave_dtype_size(e->dtype) == 0;
    if (!is_empty && (uintptr_t)e->first % (uint64_t)cleave_dtype_alignment(e->dtype) == 0)
        return view_in_place(f, e, spec, view);

    cleave_view copy;
    CLEAVE_TRY(foreign_create(f, e->name, e->dtype, e->ndim, e->shape, &copy));
    cleave_status status = is_empty ? CLEAVE_OK : copy_misaligned(f, e, spec, copy);
    array_of(&copy)->is_read_only = e->is_read_only;
    if (status == CLEAVE_OK)
        *view = copy;
    else
        (void)cleave_array_destroy(copy);
    return status;
}
