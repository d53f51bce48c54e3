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

static void count_chunk(const strided_copy *chunk, void *count) {
    (void)chunk;
    ++*(int64_t *)count;
}

static void add_chunk(const strided_copy *chunk, void *context) {
    gpu_copy *c = context;
    c->chunks[c->chunk_count++] = *chunk;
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

/* After an order another attempt comes anyway, and a plan's many moves would each make one. */
cleave_status gpu_copy_take_staging(gpu_stream *gs, memory_block **orders) {
    if (gs->staging || *orders)
        return CLEAVE_OK;
    return block_take_lasting(gs->device->machine, CLEAVE_HOST_PINNED, 2 * STAGING_BYTES, orders,
                              &gs->staging);
}

cleave_status gpu_copy_create(const transfer *t, memory_block **orders, gpu_work **result) {
    gpu_stream *gs = transfer_stream(t);
    bool is_staged = !t->host_is_pinned && !(device_is_gpu(t->to) && device_is_gpu(t->from));
    int64_t count = 0;
    *result = NULL;
    if (is_staged) {
        CLEAVE_TRY(gpu_copy_take_staging(gs, orders));
        if (!gs->staging)
            return CLEAVE_OK;
        strided_each_chunk(&t->copy, STAGING_BYTES, count_chunk, &count);
    }
    gpu_copy *c = gpu_work_new(sizeof *c + (size_t)count * sizeof *c->chunks, 1);
    if (!c)
        return out_of_memory();
    c->transfer = *t;
    if (is_staged) {
        strided_each_chunk(&t->copy, STAGING_BYTES, add_chunk, c);
        t->to->machine->stats.bytes_staged += strided_bytes(&t->copy);
    }
    c->work.enqueue = enqueue_copy;
    c->work.is_sampled = link_wants_sample(t);
    c->work.measured = record_speed;
    c->work.errand.is_long = count > MOST_CHUNKS_ON_A_WORKER;
    *result = &c->work;
    return CLEAVE_OK;
}
