/* Strided copies to, from and between GPUs. None of them waits, unless its stream is full (C31). */
#include "device/cuda/backend.h"
#include "device/cuda/pieces.h"

/* Pool memory on another GPU needs the peer calls (C16). */
static bool crosses_gpus(const transfer *t) {
    return device_is_gpu(t->to) && device_is_gpu(t->from) && t->to->ordinal != t->from->ordinal;
}

static cudaError_t enqueue_run(const transfer *t, const strided_copy *c, cudaStream_t stream) {
    if (crosses_gpus(t))
        return cudaMemcpyPeerAsync(c->to, t->to->ordinal, c->from, t->from->ordinal,
                                   (size_t)c->width, stream);
    return cudaMemcpyAsync(c->to, c->from, (size_t)c->width, cudaMemcpyDefault, stream);
}

static cudaError_t enqueue_rows(const transfer *t, const strided_copy *c, cudaStream_t stream) {
    size_t width = (size_t)c->width, height = (size_t)c->axis[0].count;
    size_t to_pitch = (size_t)c->axis[0].to_stride, from_pitch = (size_t)c->axis[0].from_stride;
    if (!crosses_gpus(t))
        return cudaMemcpy2DAsync(c->to, to_pitch, c->from, from_pitch, width, height,
                                 cudaMemcpyDefault, stream);
    struct cudaMemcpy3DPeerParms parameters = {
        .srcPtr = {(void *)c->from, from_pitch, width, height},
        .srcDevice = t->from->ordinal,
        .dstPtr = {c->to, to_pitch, width, height},
        .dstDevice = t->to->ordinal,
        .extent = {width, height, 1}};
    return cudaMemcpy3DPeerAsync(&parameters, stream);
}

/* The longest axis that a 2-D copy can take (C13), or -1. */
static int best_row_axis(const strided_copy *c, int64_t max_pitch) {
    int best = -1;
    for (int a = 0; a < c->depth; a++)
        if (max64(c->axis[a].to_stride, c->axis[a].from_stride) <= max_pitch &&
            (best < 0 || c->axis[a].count > c->axis[best].count))
            best = a;
    return best;
}

/* Both sides are device or pinned memory. */
static cleave_status enqueue_direct(const transfer *t, const strided_copy *c, cudaStream_t stream) {
    const device *gpu = transfer_stream(t)->device;
    int rows = best_row_axis(c, cuda_of(gpu)->max_pitch);
    if (c->depth == 0)
        return cuda_check(gpu, enqueue_run(t, c, stream), "copying");
    if (c->depth == 1 && rows == 0)
        return cuda_check(gpu, enqueue_rows(t, c, stream), "copying");
    int looped = rows == 0 ? 1 : 0;
    for (int64_t i = 0; i < c->axis[looped].count; i++) {
        strided_copy part = strided_narrowed(c, looped, i, 1);
        CLEAVE_TRY(enqueue_direct(t, &part, stream));
    }
    return CLEAVE_OK;
}

cleave_status cuda_copy(const transfer *t) {
    const gpu_stream *gs = transfer_stream(t);
    cleave_status status;
    CUDA_ON(gs->device, status, enqueue_direct(t, &t->copy, gs->native));
    return status;
}

static void CUDART_CB run_host_step(void *step) {
    strided_run(step);
}

/* The chunk becomes the CPU's half of the copy, which runs in stream order as a host function. */
static cleave_status enqueue_chunk(const transfer *t, strided_copy *chunk, char *buffer,
                                   cudaStream_t stream) {
    strided_copy in, out;
    strided_through(chunk, buffer, &in, &out);
    bool is_upload = device_is_gpu(t->to);
    *chunk = is_upload ? in : out;
    if (!is_upload)
        CLEAVE_TRY(enqueue_direct(t, &in, stream));
    CUDA_TRY(is_upload ? t->to : t->from, cudaLaunchHostFunc(stream, run_host_step, chunk),
             "staging a copy");
    return is_upload ? enqueue_direct(t, &out, stream) : CLEAVE_OK;
}

/* A wait binds to the record that precedes it, so the event is free again at once (C4). */
static cleave_status order_streams(device *gpu, const staging *s, cudaStream_t earlier,
                                   cudaStream_t later) {
    CLEAVE_TRY(cuda_event_record(gpu, earlier, s->event));
    return cuda_event_wait(gpu, later, s->event);
}

static cleave_status open_second_stream(device *gpu, staging *s) {
    void *created;
    CLEAVE_TRY(cuda_stream_create(gpu, &created));
    s->second_stream = created;
    CLEAVE_TRY(cuda_event_create(gpu, false, &created));
    s->event = created;
    return CLEAVE_OK;
}

static cleave_status enqueue_staged(const transfer *t, strided_copy *chunks, int64_t count) {
    const gpu_stream *gs = transfer_stream(t);
    device *gpu = gs->device;
    if (count == 1)
        return enqueue_chunk(t, chunks, gs->staging, gs->native);
    staging *s = t->to == gpu ? &cuda_of(gpu)->upload : &cuda_of(gpu)->download;
    if (!s->second_stream)
        CLEAVE_TRY(open_second_stream(gpu, s));
    CLEAVE_TRY(order_streams(gpu, s, gs->native, s->second_stream));
    for (int64_t i = 0; i < count; i++)
        CLEAVE_TRY(enqueue_chunk(t, &chunks[i], gs->staging + i % 2 * STAGING_BYTES,
                                 i % 2 == 0 ? gs->native : s->second_stream));
    return order_streams(gpu, s, s->second_stream, gs->native);
}

cleave_status cuda_copy_staged(const transfer *t, strided_copy *chunks, int64_t count) {
    cleave_status status;
    CUDA_ON(transfer_stream(t)->device, status, enqueue_staged(t, chunks, count));
    return status;
}

static void CUDART_CB copy_pieces_on_host(void *context) {
    const piece_span *all = context;
    for (const packed_piece *p = all->pieces; p < all->pieces + all->count; p++) {
        strided_copy c = {.to = p->to, .from = p->from, .width = p->width, .depth = PIECE_AXES};
        for (int a = 0; a < PIECE_AXES; a++)
            c.axis[a] = (struct strided_axis){p->count[a], p->to_stride[a], p->from_stride[a]};
        strided_run(&c);
    }
}

static cudaError_t enqueue_pieces(const gpu_stream *gs, piece_span *all, bool on_host) {
    if (on_host)
        return cudaLaunchHostFunc(gs->native, copy_pieces_on_host, all);
    cudaError_t error = cudaSuccess;
    for (int64_t at = 0; at < all->count && error == cudaSuccess; at += PIECES_PER_LAUNCH)
        error = pieces_launch(all->pieces + at, (int)min64(all->count - at, PIECES_PER_LAUNCH),
                              gs->device->sm_count, gs->native);
    return error;
}

cleave_status cuda_copy_pieces(const gpu_stream *gs, piece_span *all, bool on_host) {
    const device *gpu = gs->device;
    cleave_status status;
    CUDA_ON(gpu, status, cuda_check(gpu, enqueue_pieces(gs, all, on_host), "copying pieces"));
    return status;
}

void cuda_staging_close(device *d) {
    const staging *both[] = {&cuda_of(d)->upload, &cuda_of(d)->download};
    for (int i = 0; i < COUNT_OF(both); i++) {
        if (both[i]->second_stream)
            cuda_stream_destroy(d, both[i]->second_stream);
        if (both[i]->event)
            cuda_event_destroy(d, both[i]->event);
    }
}
