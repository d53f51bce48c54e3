/* What the kernels of gather and scatter cost a GPU, for a dry run's estimate. */
#include "ops/index/in_place.h"
#include "ops/index/job.h"
#include "ops/index/peers.h"

#define SECTOR_BYTES 32
#define RADIX_BITS 8

static double bytes_of(const cleave_buffer *buffer) {
    return (double)buffer->count * (double)buffer->item_size;
}

/* Rows that are taken at random use a sector each, unless they are long or follow one another. */
static void add_rows(kernel_cost *cost, const index_params *p, double rows, bool writes) {
    bool reads = !writes || rule_folds(p->fold);
    if (p->row_bytes >= SECTOR_BYTES || p->row_bytes == 0 || p->has_locality) {
        cost->bytes += rows * (double)p->row_bytes * (reads + writes);
        return;
    }
    cost->scattered_reads += reads ? rows : 0;
    cost->scattered_writes += writes ? rows : 0;
}

static void cost_of_direct(const cleave_call *call, kernel_cost *cost) {
    cost->bytes = bytes_of(&call->args[DIRECT_OUT]) + bytes_of(&call->args[DIRECT_INDEX]);
    add_rows(cost, call->params, (double)call->args[DIRECT_INDEX].count, false);
}

/* Each pass of the radix sort reads and writes a key and a position. The route is then written at
 * random, unless it holds positions or follows few buckets. */
static void cost_of_sort(const cleave_call *call, kernel_cost *cost) {
    const index_params *p = call->params;
    const cleave_buffer *index = &call->args[SORT_INDEX];
    bool by_row = p->sorts_rows || (p->combines && p->rows <= UINT32_MAX);
    int bits = 64 - __builtin_clzll((uint64_t)((by_row ? p->rows : p->bucket_count) - 1) | 1);
    int passes = (int)ceil_div(min64(bits, 32), RADIX_BITS);
    cost->bytes = bytes_of(index) + (double)index->count * (16 * passes + 24);
    cost->scattered_reads = by_row ? 0 : (double)index->count;
    cost->scattered_writes = p->scatters ? 0 : (double)index->count;
    cost->launches = passes + 5;
}

static void cost_of_reorder(const cleave_call *call, kernel_cost *cost) {
    cost->bytes -= bytes_of(&call->args[REORDER_FROM]);
    add_rows(cost, call->params, (double)call->args[REORDER_TO].shape[0], false);
}

static void cost_of_shard(const cleave_call *call, kernel_cost *cost) {
    const index_params *p = call->params;
    *cost = (kernel_cost){.launches = (int)call->args[SHARD_TABLE].shape[0]};
    for (int chunk = 0; chunk < cost->launches; chunk++) {
        const cleave_buffer *offsets = &call->args[SHARD_SEGMENTS + 2 * chunk];
        cost->bytes += bytes_of(offsets) + bytes_of(offsets + 1);
        add_rows(cost, p, (double)offsets->count, p->scatters);
    }
}

static void cost_in_place(const cleave_call *call, kernel_cost *cost) {
    const in_place_params *p = call->params;
    const cleave_buffer *entries = &call->args[IN_PLACE_ENTRIES];
    cost->bytes = bytes_of(entries) + bytes_of(&call->args[IN_PLACE_VALUES]);
    add_rows(cost,
             &(index_params){.row_bytes = p->row.item_size * p->row.item_count, .fold = p->fold},
             (double)entries->count, p->writes);
}

cost_hint job_cost_hint(const cleave_kernel *kernel) {
    static const struct {
        const cleave_kernel *kernel;
        cost_hint hint;
    } hints[] = {
        {&index_direct_kernel, cost_of_direct},   {&index_sort_kernel, cost_of_sort},
        {&index_restore_kernel, cost_of_reorder}, {&index_pack_kernel, cost_of_reorder},
        {&index_combine_kernel, cost_of_reorder}, {&index_serve_kernel, cost_of_shard},
        {&index_apply_kernel, cost_of_shard},     {&index_read_in_place_kernel, cost_in_place}};
    for (int i = 0; i < COUNT_OF(hints); i++)
        if (hints[i].kernel == kernel)
            return hints[i].hint;
    return NULL;
}

/* To drop duplicates, each entry claims its row and then looks whether it has won. */
void peers_cost_of_plan(const cleave_call *call, kernel_cost *cost) {
    const peer_params *p = call->params;
    bool claims = call->arg_count > p->chunk_count + 1;
    double entries = claims ? (double)p->chunk_starts[p->chunk_count] : 0;
    *cost = (kernel_cost){.bytes = 12 * entries,
                          .scattered_reads = entries,
                          .scattered_writes = entries,
                          .peer_bytes = claims ? 12 * (double)p->assumed_remote_rows : 0,
                          .launches = claims ? 3 : 1,
                          .is_on_one_gpu = !claims};
}

void peers_cost_of_move(const cleave_call *call, kernel_cost *cost) {
    const peer_params *p = call->params;
    if (p->tallies)
        return;
    double entries = (double)p->chunk_starts[p->chunk_count];
    double entry_bytes = (double)(p->index.row_bytes + (int64_t)sizeof(uint32_t));
    cost->bytes = entries * entry_bytes;
    cost->peer_bytes = (double)p->assumed_remote_rows * entry_bytes;
    add_rows(cost, &p->index, entries, !p->gathers);
}
