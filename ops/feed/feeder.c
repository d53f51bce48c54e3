/* Streams a source's chunks through the devices. */
#include "ops/feed/feeder.h"

#include "core/options.h"
#include "core/shape.h"
#include "runtime/acquire.h"

#include <cleave/transfer.h>

#include <inttypes.h>
#include <string.h>

#define DEFAULT_CHUNK_BYTES (8 * MIB)

static cleave_status read_source(const cleave_source *given, cleave_source *source) {
    CLEAVE_TRY(options_read(source, sizeof *source, given, "cleave_source"));
    source->name = source->name ? source->name : "source";
    if (!source->read || !source->dtype || cleave_dtype_kind(source->dtype) == CLEAVE_KIND_SUBARRAY)
        return FAIL(CLEAVE_ERR_INVALID,
                    "'%s' needs a read function and a dtype that is no sub-array", source->name);
    if (source->chunk_bytes < 0 || source->buffers < 0)
        return FAIL(CLEAVE_ERR_INVALID, "'%s' asks for %" PRId64 " buffers of %" PRId64 " bytes",
                    source->name, source->buffers, source->chunk_bytes);
    return CLEAVE_OK;
}

cleave_status feeder_begin(feeder *f, cleave_runtime *runtime, const cleave_source *source,
                           const cleave_options *options, unsigned keywords) {
    *f = (feeder){0};
    cleave_source *s = &f->source;
    CLEAVE_TRY(read_source(source, s));
    cleave_array_spec spec = CLEAVE_ARRAY(.name = s->name, .dtype = s->dtype, .ndim = s->ndim,
                                          .fortran_order = s->fortran_order);
    memcpy(spec.shape, s->shape, sizeof spec.shape);
    CLEAVE_TRY(cleave_array_create(runtime, &spec, &f->outline));
    cleave_status status = operation_begin_taking(&f->op, &f->outline, 1, options, keywords);
    if (status != CLEAVE_OK) {
        (void)cleave_array_destroy(f->outline);
        return status;
    }
    if (s->chunk_bytes == 0)
        s->chunk_bytes = min64(DEFAULT_CHUNK_BYTES, operation_task_bytes(&f->op));
    /* Every rank fills every buffer, so their number must not grow with the job. */
    if (s->buffers == 0)
        s->buffers = max64(2 * min64(cleave_device_count(runtime), CLEAVE_MAX_DEVICES), 4);
    return CLEAVE_OK;
}

cleave_status feeder_end(feeder *f, cleave_status status) {
    (void)cleave_array_destroy(f->outline);
    VECTOR_FREE(&f->ring);
    return operation_end(&f->op, status);
}

cleave_status source_read_runs(const cleave_source *source, source_runs runs, char *to,
                               int64_t spacing) {
    if (runs.pitch == runs.length && spacing == runs.length)
        return source->read(source->context, runs.first, runs.length * runs.count, to);
    for (int64_t i = 0; i < runs.count; i++)
        CLEAVE_TRY(source->read(source->context, runs.first + i * runs.pitch, runs.length,
                                to + i * spacing * cleave_dtype_size(source->dtype)));
    return CLEAVE_OK;
}

static int home_of_latest(const feeder *f) {
    return (int)((f->loads - 1) % f->source.buffers % cleave_device_count(f->op.runtime));
}

static cleave_status next_buffer(feeder *f, cleave_view *buffer) {
    int64_t slot = f->loads++ % f->source.buffers;
    if (slot < f->ring.count) {
        *buffer = f->ring.items[slot];
        return CLEAVE_OK;
    }
    CLEAVE_TRY(operation_temporary(&f->op,
                                   &CLEAVE_ARRAY(.name = f->source.name, .dtype = f->source.dtype,
                                                 CLEAVE_SHAPE(f->capacity), .layout.parts = 1,
                                                 .device_range = on_device(home_of_latest(f)),
                                                 .host_memory = CLEAVE_HOST_PINNED),
                                   buffer));
    return VECTOR_PUSH(&f->ring, *buffer);
}

cleave_status feeder_load(feeder *f, source_runs runs, cleave_view *chunk) {
    CLEAVE_TRY(next_buffer(f, chunk));
    *chunk = cleave_rows(*chunk, 0, runs.length * runs.count);
    const cleave_buffer *held;
    CLEAVE_TRY(acquire_for_refill(*chunk, &held));
    cleave_status status = source_read_runs(&f->source, runs, held->data, runs.length);
    cleave_release(held);
    /* The upload is a task of its own, so it does not wait for what the chunk's tasks wait for. */
    return status == CLEAVE_OK ? cleave_update_device(*chunk, WITHIN(&f->op)) : status;
}

static cleave_status feed(feeder *f, cleave_consumer consume, void *context) {
    if (!consume)
        return FAIL(CLEAVE_ERR_INVALID, "feeding '%s' needs a consumer", f->source.name);
    cleave_view stored = f->source.fortran_order ? cleave_transpose(f->outline, NULL) : f->outline;
    if (stored.ndim == 0)
        stored = cleave_new_axis(stored, 0);
    if (cleave_count(stored) == 0)
        return CLEAVE_OK;
    int64_t length = stored.shape[0], row = cleave_count(stored) / length;
    int64_t row_bytes = max64(row * cleave_dtype_size(stored.dtype), 1);
    int64_t rows = min64(max64(f->source.chunk_bytes / row_bytes, 1), length);
    f->capacity = rows * row;
    for (cleave_chunk chunk = {.group = f->op.group}; chunk.first < length; chunk.first += rows) {
        stored.shape[0] = min64(rows, length - chunk.first);
        CLEAVE_TRY(feeder_load(f, (source_runs){chunk.first * row, row, stored.shape[0], row},
                               &chunk.view));
        chunk.device = home_of_latest(f);
        chunk.view = cleave_reshape(chunk.view, stored.ndim, stored.shape);
        if (f->source.fortran_order)
            chunk.view = cleave_transpose(chunk.view, NULL);
        CLEAVE_TRY(consume(&chunk, context));
    }
    return CLEAVE_OK;
}

cleave_status cleave_feed(cleave_runtime *runtime, const cleave_source *source,
                          cleave_consumer consume, void *context, const cleave_options *options) {
    feeder f;
    CLEAVE_TRY(feeder_begin(&f, runtime, source, options, 0));
    return feeder_end(&f, feed(&f, consume, context));
}
