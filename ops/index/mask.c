/* The positions at which a mask is true: count them, wait for the counts, then list them. */
#include "ops/index/mask.h"

#include "ops/base/tiling.h"
#include "ops/index/index.h"
#include "ops/index/job.h"
#include "scheduler/graph/dry_run.h"

#include <cleave/copy.h>
#include <cleave/index.h>

#define LONGEST_CHUNK ((int64_t)1 << 31)
#define LONGEST_HOST_CHUNK ((int64_t)1 << 22)
#define SHORTEST_STRIP 4096
#define MOST_STRIPS 4096

static cleave_status count_cpu(const cleave_call *call) {
    const cleave_buffer *counts = &call->args[MASK_COUNTS], *chunk = &call->args[MASK_CHUNK];
    const uint8_t *mask = chunk->data;
    for (int64_t strip = 0; strip < counts->count; strip++) {
        uint32_t found = 0;
        int64_t end = even_cut(chunk->count, counts->count, strip + 1);
        for (int64_t i = even_cut(chunk->count, counts->count, strip); i < end; i++)
            found += mask[i] != 0;
        ((uint32_t *)counts->data)[strip] = found;
    }
    return CLEAVE_OK;
}

/* Every position is stored and only true ones are kept, which leaves no branch to mispredict. */
static cleave_status list_cpu(const cleave_call *call) {
    const uint8_t *mask = call->args[MASK_CHUNK].data;
    int64_t *positions = call->args[MASK_POSITIONS].data, origin = *(const int64_t *)call->params;
    for (int64_t i = 0, found = 0, total = call->args[MASK_POSITIONS].count; found < total; i++) {
        positions[found] = origin + i;
        found += mask[i] != 0;
    }
    return CLEAVE_OK;
}

static const cleave_kernel count_kernel =
    CLEAVE_KERNEL(.name = "count mask", .cpu = count_cpu, .cuda = IF_CUDA(mask_count_cuda));
static const cleave_kernel list_kernel =
    CLEAVE_KERNEL(.name = "list mask", .cpu = list_cpu, .cuda = IF_CUDA(mask_list_cuda));

typedef struct mask_chunk {
    row_range range;
    int64_t first_strip, strips;
} mask_chunk;

typedef struct mask_work {
    cleave_view mask, counts;
    VECTOR(mask_chunk) chunks;
    int64_t strips;
    cleave_share *shares;
    bool on_host;
} mask_work;

static cleave_status add_chunks(const operation *op, const cleave_part *tile, void *context) {
    mask_work *w = context;
    for (int64_t begin = tile->begin[0]; begin < tile->end[0]; begin += LONGEST_CHUNK) {
        int64_t end = min64(begin + LONGEST_CHUNK, tile->end[0]);
        mask_chunk chunk = {{begin, end, job_device_of(op, tile)},
                            w->strips,
                            min64(ceil_div(end - begin, SHORTEST_STRIP), MOST_STRIPS)};
        CLEAVE_TRY(VECTOR_PUSH(&w->chunks, chunk));
        w->strips += chunk.strips;
    }
    return CLEAVE_OK;
}

static cleave_view counts_of(const mask_work *w, const mask_chunk *chunk) {
    return cleave_rows(w->counts, chunk->first_strip, chunk->first_strip + chunk->strips);
}

static cleave_status count_chunks(operation *op, mask_work *w) {
    /* A mask that the devices cannot hold is on the host, and would have to go to them twice. */
    w->on_host = w->mask.shape[0] / runtime_scope(op->runtime).count > operation_budget(op);
    /* One more byte than a mask and its positions take leaves room for the counts. */
    CLEAVE_TRY(w->on_host ? tile_each_of_at_most(op, &w->mask, LONGEST_HOST_CHUNK, add_chunks, w)
                          : tile_each(op, &w->mask, 10, add_chunks, w));
    CLEAVE_TRY(
        operation_temporary(op,
                            &CLEAVE_ARRAY(.name = "mask counts", .dtype = CLEAVE_UINT32,
                                          CLEAVE_SHAPE(w->strips), .layout.replicated = true),
                            &w->counts));
    for (int64_t i = 0; i < w->chunks.count; i++) {
        const mask_chunk *c = &w->chunks.items[i];
        CLEAVE_TRY(operation_submit(
            op, CLEAVE_TASK(.kernel = &count_kernel, .home_range = on_device((int)c->range.device),
                            .on_host = w->on_host,
                            CLEAVE_ARGS(cleave_out(counts_of(w, c)),
                                        cleave_in(rows_in(w->mask, &c->range))))));
    }
    w->shares = calloc((size_t)w->chunks.count + 1, sizeof *w->shares);
    if (!w->shares)
        return out_of_memory();
    w->shares[0].device = runtime_scope(op->runtime).first; /* even if there is no chunk */
    const cleave_buffer *counts;
    CLEAVE_TRY(cleave_acquire(w->counts, CLEAVE_IN, &counts));
    for (int64_t i = 0; i < w->chunks.count; i++) {
        const mask_chunk *c = &w->chunks.items[i];
        w->shares[i].device = (int)c->range.device;
        for (int64_t strip = c->first_strip; strip < c->first_strip + c->strips; strip++)
            w->shares[i].length += CLEAVE_AT(uint32_t, *counts, strip);
    }
    cleave_release(counts);
    return CLEAVE_OK;
}

static cleave_status list_chunks(const operation *op, const mask_work *w, cleave_view positions) {
    for (int64_t i = 0, at = 0; i < w->chunks.count; at += w->shares[i++].length) {
        const mask_chunk *c = &w->chunks.items[i];
        if (w->shares[i].length == 0)
            continue;
        CLEAVE_TRY(operation_submit(
            op,
            CLEAVE_TASK(.kernel = &list_kernel, .home_range = on_device((int)c->range.device),
                        .on_host = w->on_host, CLEAVE_PARAMS(c->range.begin),
                        CLEAVE_ARGS(
                            cleave_in(counts_of(w, c)), cleave_in(rows_in(w->mask, &c->range)),
                            cleave_out(cleave_rows(positions, at, at + w->shares[i].length))))));
    }
    return CLEAVE_OK;
}

static cleave_status find_positions(operation *op, mask_work *w, cleave_view *positions) {
    cleave_view given = w->mask, result;
    if (given.ndim != 1 || !has_plain_rows(&given)) {
        CLEAVE_TRY(operation_temporary(
            op,
            &CLEAVE_ARRAY(.name = "mask", .dtype = CLEAVE_BOOL, CLEAVE_SHAPE(cleave_count(given))),
            &w->mask));
        CLEAVE_TRY(
            cleave_assign(cleave_reshape(w->mask, given.ndim, given.shape), given, WITHIN(op)));
    }
    CLEAVE_TRY(count_chunks(op, w));
    int64_t total = 0;
    for (int64_t i = 0; i < w->chunks.count; i++)
        total += w->shares[i].length;
    CLEAVE_TRY(cleave_array_create(
        op->runtime,
        &CLEAVE_ARRAY(.dtype = CLEAVE_INT64, CLEAVE_SHAPE(total),
                      .layout = {.parts = max64(w->chunks.count, 1), .shares = w->shares}),
        &result));
    cleave_status status = list_chunks(op, w, result);
    if (status == CLEAVE_OK)
        *positions = result;
    else
        (void)cleave_array_destroy(result);
    return status;
}

cleave_status mask_positions(operation *op, cleave_view mask, cleave_view *positions) {
    if (!positions || cleave_dtype_kind(mask.dtype) != CLEAVE_KIND_BOOL)
        return FAIL(CLEAVE_ERR_INVALID,
                    "finding positions needs an output and a boolean mask, not %s",
                    cleave_dtype_name(mask.dtype));
    CLEAVE_TRY(operation_check_view_size(op, &mask));
    if (op->runtime->dry_run)
        return dry_run_refuse(op->runtime, "a mask, whose values decide the shape of the result");
    mask_work w = {.mask = mask};
    cleave_status status = find_positions(op, &w, positions);
    VECTOR_FREE(&w.chunks);
    free(w.shares);
    return status;
}

cleave_status cleave_nonzero(cleave_view *positions, cleave_view mask,
                             const cleave_options *options) {
    operation op;
    CLEAVE_TRY(operation_begin(&op, &mask, 1, options));
    return operation_end(&op, mask_positions(&op, mask, positions));
}
