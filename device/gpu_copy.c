/* Cuts a transfer into chunks if it needs staging, and wraps it as work. */
#include "device/gpu_copy.h"

#include "device/link.h"

/* Enqueuing more chunks takes longer than starting a thread, and may fill the stream (C31). */
#define MOST_CHUNKS_ON_A_WORKER 8

typedef struct gpu_copy {
    gpu_work work;
    transfer transfer;
    int64_t chunk_count;
    strided_copy chunks[]; /* which host functions read until the work is complete */
} gpu_copy;

/* Returns how many chunks there are, and lists them unless `chunks` is NULL. */
static int64_t cut_into_chunks(const strided_copy *c, strided_copy *chunks) {
    int64_t bytes = strided_bytes(c), count = 0;
    if (c->depth == 0) {
        for (int64_t at = 0; at < bytes && chunks; at += STAGING_BYTES)
            chunks[count++] = (strided_copy){
                .to = c->to + at, .from = c->from + at, .width = min64(STAGING_BYTES, bytes - at)};
        return ceil_div(bytes, STAGING_BYTES);
    }
    if (bytes <= STAGING_BYTES) {
        if (chunks)
            *chunks = *c;
        return 1;
    }
    int64_t rows = c->axis[0].count, batch = max64(STAGING_BYTES / (bytes / rows), 1);
    for (int64_t at = 0; at < rows; at += batch) {
        strided_copy part = strided_narrowed(c, 0, at, min64(batch, rows - at));
        count += cut_into_chunks(&part, chunks ? chunks + count : NULL);
    }
    return count;
}

static cleave_status enqueue_copy(gpu_work *self) {
    gpu_copy *c = CONTAINER_OF(self, gpu_copy, work);
    const device_ops *ops = self->turns[0].gpu_stream->device->ops;
    profiler_range_begin("copy");
    cleave_status status = c->chunk_count > 0
                               ? ops->copy_staged(&c->transfer, c->chunks, c->chunk_count)
                               : ops->copy(&c->transfer);
    profiler_range_end();
    return status;
}

static void record_speed(gpu_work *self, double seconds) {
    const transfer *t = &CONTAINER_OF(self, gpu_copy, work)->transfer;
    link_record(t->to, t->from, strided_bytes(&t->copy), seconds);
}

cleave_status gpu_copy_create(const transfer *t, memory_block **orders, gpu_work **result) {
    gpu_stream *gs = transfer_stream(t);
    bool is_staged = !t->host_is_pinned && !(device_is_gpu(t->to) && device_is_gpu(t->from));
    *result = NULL;
    if (is_staged && !gs->staging) {
        /* Another attempt comes anyway, and a plan's many moves would each order a buffer. */
        if (*orders)
            return CLEAVE_OK;
        CLEAVE_TRY(block_take_lasting(t->to->machine, CLEAVE_HOST_PINNED, 2 * STAGING_BYTES, orders,
                                      &gs->staging));
        if (!gs->staging)
            return CLEAVE_OK;
    }
    int64_t count = is_staged ? cut_into_chunks(&t->copy, NULL) : 0;
    gpu_copy *c = gpu_work_new(sizeof *c + (size_t)count * sizeof *c->chunks, 1);
    if (!c)
        return out_of_memory();
    c->transfer = *t;
    c->chunk_count = is_staged ? cut_into_chunks(&t->copy, c->chunks) : 0;
    c->work.enqueue = enqueue_copy;
    c->work.is_sampled = link_wants_sample(t);
    c->work.measured = record_speed;
    c->work.errand.is_long = count > MOST_CHUNKS_ON_A_WORKER;
    *result = &c->work;
    return CLEAVE_OK;
}
