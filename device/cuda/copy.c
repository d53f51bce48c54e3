/* Strided copies to, from and between GPUs. None of them makes the calling thread wait. */
#include "device/cuda/backend.h"

#include <stdatomic.h>

#define STAGING_BYTES (4 * MIB)

/* The CPU's half of one chunk of a staged copy. It runs in stream order, as a host function. */
typedef struct host_step {
    list link;
    atomic_bool finished;
    strided_copy copy;
} host_step;

/* A transfer on its way into a stream. */
typedef struct enqueuer {
    const transfer *transfer;
    device *gpu;
    cudaStream_t stream;
    staging *staging;
    int64_t chunks;
} enqueuer;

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

static strided_copy narrowed(const strided_copy *c, int axis, int64_t begin, int64_t count) {
    strided_copy part = *c;
    part.to += begin * c->axis[axis].to_stride;
    part.from += begin * c->axis[axis].from_stride;
    part.axis[axis].count = count;
    strided_simplify(&part);
    return part;
}

/* Both sides are device or pinned memory. */
static cleave_status enqueue_direct(const enqueuer *e, const strided_copy *c, cudaStream_t stream) {
    int rows = best_row_axis(c, cuda_of(e->gpu)->max_pitch);
    if (c->depth == 0)
        return cuda_check(e->gpu, enqueue_run(e->transfer, c, stream), "copying");
    if (c->depth == 1 && rows == 0)
        return cuda_check(e->gpu, enqueue_rows(e->transfer, c, stream), "copying");
    int looped = rows == 0 ? 1 : 0;
    for (int64_t i = 0; i < c->axis[looped].count; i++) {
        strided_copy part = narrowed(c, looped, i, 1);
        CLEAVE_TRY(enqueue_direct(e, &part, stream));
    }
    return CLEAVE_OK;
}

static void CUDART_CB run_host_step(void *argument) {
    host_step *step = argument;
    strided_run(&step->copy);
    atomic_store(&step->finished, true);
}

/* The steps are freed here, not by their callbacks, which never run after a device fails (C21). */
static void free_host_steps(cuda_device *gpu, bool all) {
    LIST_EACH (host_step, step, &gpu->host_steps, link) {
        if (!all && !atomic_load(&step->finished))
            break;
        list_remove(&step->link);
        free(step);
    }
}

static cleave_status enqueue_host_step(const enqueuer *e, const strided_copy *c,
                                       cudaStream_t stream) {
    host_step *step = malloc(sizeof *step);
    if (!step)
        return out_of_memory();
    atomic_init(&step->finished, false);
    step->copy = *c;
    cleave_status status =
        cuda_check(e->gpu, cudaLaunchHostFunc(stream, run_host_step, step), "staging a copy");
    if (status == CLEAVE_OK)
        list_append(&cuda_of(e->gpu)->host_steps, &step->link);
    else
        free(step);
    return status;
}

static cleave_status enqueue_chunk(enqueuer *e, const strided_copy *c) {
    int64_t turn = e->chunks++ % 2;
    cudaStream_t stream = turn == 0 ? e->stream : e->staging->second_stream;
    strided_copy in = *c, out = *c;
    out.from = in.to = e->staging->buffer[turn];
    int64_t dense = c->width;
    for (int a = c->depth - 1; a >= 0; a--) {
        in.axis[a].to_stride = out.axis[a].from_stride = dense;
        dense *= c->axis[a].count;
    }
    strided_simplify(&in);
    strided_simplify(&out);
    if (e->transfer->to == e->gpu) {
        CLEAVE_TRY(enqueue_host_step(e, &in, stream));
        return enqueue_direct(e, &out, stream);
    }
    CLEAVE_TRY(enqueue_direct(e, &in, stream));
    return enqueue_host_step(e, &out, stream);
}

static cleave_status enqueue_in_chunks(enqueuer *e, const strided_copy *c) {
    int64_t bytes = strided_bytes(c);
    if (bytes <= STAGING_BYTES)
        return enqueue_chunk(e, c);
    if (c->depth == 0) {
        for (int64_t at = 0; at < bytes; at += STAGING_BYTES)
            CLEAVE_TRY(
                enqueue_chunk(e, &(strided_copy){.to = c->to + at,
                                                 .from = c->from + at,
                                                 .width = min64(STAGING_BYTES, bytes - at)}));
        return CLEAVE_OK;
    }
    int64_t count = c->axis[0].count, batch = max64(STAGING_BYTES / (bytes / count), 1);
    for (int64_t at = 0; at < count; at += batch) {
        strided_copy part = narrowed(c, 0, at, min64(batch, count - at));
        CLEAVE_TRY(enqueue_in_chunks(e, &part));
    }
    return CLEAVE_OK;
}

/* A wait binds to the record that precedes it, so the event is free again at once (C4). */
static cleave_status order_streams(device *gpu, cudaStream_t earlier, cudaStream_t later) {
    void *event;
    CLEAVE_TRY(cuda_event_take(gpu, &event));
    cleave_status status = cuda_event_record(gpu, earlier, event);
    if (status == CLEAVE_OK)
        status = cuda_event_wait(gpu, later, event);
    cuda_event_return(gpu, event);
    return status;
}

static cleave_status open_staging(device *gpu, staging *s) {
    void *created;
    if (!s->buffer[0]) {
        CLEAVE_TRY(cuda_allocate_host(gpu, CLEAVE_HOST_PINNED, 2 * STAGING_BYTES, &created));
        s->buffer[0] = created;
        s->buffer[1] = s->buffer[0] + STAGING_BYTES;
    }
    if (!s->second_stream) {
        CLEAVE_TRY(cuda_stream_create(gpu, &created));
        s->second_stream = created;
    }
    return CLEAVE_OK;
}

/* CUDA may block on pageable memory (C8), so it passes through pinned buffers instead. */
static cleave_status enqueue_staged(enqueuer *e) {
    const strided_copy *c = &e->transfer->copy;
    cuda_device *gpu = cuda_of(e->gpu);
    e->staging = e->transfer->to == e->gpu ? &gpu->upload : &gpu->download;
    free_host_steps(gpu, false);
    CLEAVE_TRY(open_staging(e->gpu, e->staging));
    if (strided_bytes(c) <= STAGING_BYTES)
        return enqueue_chunk(e, c);
    CLEAVE_TRY(order_streams(e->gpu, e->stream, e->staging->second_stream));
    cleave_status status = enqueue_in_chunks(e, c);
    cleave_status joined = order_streams(e->gpu, e->staging->second_stream, e->stream);
    if (joined != CLEAVE_OK) /* No fence would cover the second stream's work. */
        machine_lose(e->gpu->machine, joined);
    return joined != CLEAVE_OK ? joined : status;
}

cleave_status cuda_copy(const transfer *t) {
    const gpu_stream *gs = transfer_stream(t);
    enqueuer e = {.transfer = t, .gpu = gs->device, .stream = gs->native};
    bool direct = t->host_is_pinned || (device_is_gpu(t->to) && device_is_gpu(t->from));
    cleave_status status;
    CUDA_ON(e.gpu, status, direct ? enqueue_direct(&e, &t->copy, e.stream) : enqueue_staged(&e));
    return status;
}

void cuda_staging_close(device *d) {
    cuda_device *gpu = cuda_of(d);
    const staging *both[] = {&gpu->upload, &gpu->download};
    for (int i = 0; i < COUNT_OF(both); i++) {
        if (both[i]->second_stream)
            cuda_stream_destroy(d, both[i]->second_stream);
        if (both[i]->buffer[0])
            cuda_free_host(d, CLEAVE_HOST_PINNED, both[i]->buffer[0]);
    }
    free_host_steps(gpu, true);
}
