/* Moving rows within one GPU. Neighbouring threads take neighbouring words of the side that is in
 * order. */
#include "ops/index/rows.cuh"

namespace {

/* in_order[i] = indexed[index[i]] for each i below `count`, or the other way round. */
struct row_move {
    void *in_order, *indexed;
    index_array index;
    uint32_t count;
    bool stores;    /* then the index is sorted uint32, and only the last of equals is stored */
    uint32_t *tail; /* where to note a bad index, or NULL */
};

template <typename Word>
__global__ void __launch_bounds__(BLOCK) move_rows(row_move m, uint32_t words, bool is_empty) {
    const int64_t first = warp_id() * (BATCH * WARP) + lane_id();
    const row_batch b(first, m.count, words);
    bool moves[BATCH];
    int64_t indices[BATCH];
    m.index.load(b.positions, indices);
    Word *targets[BATCH], held[BATCH];
#pragma unroll
    for (int k = 0; k < BATCH; k++) {
        const uint64_t row = m.index.row_of(indices[k]);
        if (!m.index.has(row) && m.tail)
            atomicMin(&m.tail[TAIL_BAD_POSITION], b.positions[k]);
        moves[k] = b.exists[k] && m.index.has(row) && !is_empty;
        if (m.stores && b.positions[k] + 1 < m.count) {
            const uint32_t *offset = static_cast<const uint32_t *>(m.index.data) + b.positions[k];
            moves[k] &= offset[0] != offset[1];
        }
        Word *in_order = static_cast<Word *>(m.in_order) + first + k * WARP;
        Word *indexed = static_cast<Word *>(m.indexed) + row * words + b.columns[k];
        targets[k] = m.stores ? indexed : in_order;
        if (moves[k])
            held[k] = *(m.stores ? in_order : indexed);
    }
#pragma unroll
    for (int k = 0; k < BATCH; k++)
        if (moves[k])
            *targets[k] = held[k];
}

const index_params &params_of(const cleave_call *call) {
    return *static_cast<const index_params *>(call->params);
}

/* A buffer without elements is null, but the kernel forms addresses that it then does not use. */
void *never_null(void *data) {
    return data ? data : reinterpret_cast<void *>(uintptr_t(1) << 46);
}

/* Empty rows are walked as one word that is not moved, so that their indices are still checked. */
cleave_status launch_move(const cleave_call *call, row_move m) {
    m.in_order = never_null(m.in_order);
    m.indexed = never_null(m.indexed);
    const int64_t row_bytes = params_of(call).row_bytes;
    return with_word(uintptr_t(m.in_order) | uintptr_t(m.indexed) | row_bytes, [&](auto word) {
        const int64_t words = row_bytes / int64_t(sizeof word), walked = max64(words, 1);
        return cleave_cuda_launch(call, move_rows<decltype(word)>,
                                  dim3(unsigned(ceil_div(m.count * walked, BATCH * BLOCK))),
                                  dim3(BLOCK), m, uint32_t(walked), words == 0);
    });
}

__global__ void open_tail(uint32_t *row) {
    row[0] = 0;
    row[1 + TAIL_BAD_POSITION] = NO_BAD_INDEX;
}

__global__ void close_tail(uint32_t *tail, number_type type, const void *indices) {
    tail_note_value(tail, type, indices);
}

index_array uint32_indices(const void *data, int64_t rows, uint32_t bias) {
    return {data, rows, 0, sizeof(uint32_t), 0, bias};
}

cleave_status take_by_route(const cleave_call *call, void *to, int64_t count, const void *route) {
    const cleave_buffer &from = call->args[REORDER_FROM];
    return launch_move(call, {to, from.data, uint32_indices(route, from.shape[0], 0),
                              uint32_t(count), false, nullptr});
}

sorted_segment segment_of(const cleave_call *call, int64_t chunk) {
    const cleave_buffer &data = call->args[SHARD_DATA];
    const cleave_buffer *pair = &call->args[SHARD_SEGMENTS + 2 * chunk];
    return {static_cast<const uint32_t *>(pair[0].data),
            pair[1].data,
            data.data,
            uint32_t(pair[0].count),
            uint32_t(data.shape[0]),
            uint32_t(params_of(call).first_row),
            false};
}

cleave_status move_segment(const cleave_call *call, const sorted_segment &s, bool stores) {
    return launch_move(call, {const_cast<void *>(s.values), s.data,
                              uint32_indices(s.offsets, s.rows, s.first_offset), s.count, stores,
                              nullptr});
}

} // namespace

CUDA_VARIANT(index_direct_cuda) {
    const index_params &p = params_of(call);
    const cleave_buffer &index = call->args[DIRECT_INDEX];
    row_move m = {call->args[DIRECT_OUT].data,
                  reinterpret_cast<void *>(uintptr_t(call->args[DIRECT_DATA].data) -
                                           uintptr_t(p.first_row * p.row_bytes)),
                  callers_indices(p, index),
                  uint32_t(index.count),
                  false,
                  nullptr};
    if (call->arg_count <= DIRECT_TABLE)
        return launch_move(call, m);
    uint32_t *row = data_of<uint32_t>(call, DIRECT_TABLE);
    m.tail = row + 1;
    CLEAVE_TRY(cleave_cuda_launch(call, open_tail, dim3(1), dim3(1), row));
    CLEAVE_TRY(launch_move(call, m));
    return cleave_cuda_launch(call, close_tail, dim3(1), dim3(1), m.tail, p.index_type, index.data);
}

/* Either way the route names the rows to read, since scattered reads are faster than writes. */
CUDA_VARIANT(index_reorder_cuda) {
    return take_by_route(call, call->args[REORDER_TO].data, call->args[REORDER_TO].shape[0],
                         call->args[REORDER_ROUTE].data);
}

/* The scratch has the values in order of slot, and then the totals of their windows. */
CUDA_VARIANT(index_combine_cuda) {
    const index_params &p = params_of(call);
    const cleave_buffer &to = call->args[REORDER_TO], &slots = call->args[COMBINE_SLOTS];
    char *sorted = data_of<char>(call, COMBINE_SCRATCH);
    CLEAVE_TRY(take_by_route(call, sorted, slots.count, call->args[COMBINE_POSITIONS].data));
    return fold_segment(call,
                        {static_cast<const uint32_t *>(slots.data), sorted, to.data,
                         uint32_t(slots.count), uint32_t(to.shape[0]), 0, true},
                        sorted + slots.count * p.row_bytes);
}

CUDA_VARIANT(index_serve_cuda) {
    for (int64_t chunk = 0; chunk < call->args[SHARD_TABLE].shape[0]; chunk++)
        CLEAVE_TRY(move_segment(call, segment_of(call, chunk), false));
    return CLEAVE_OK;
}

CUDA_VARIANT(index_apply_cuda) {
    const int chunks = int(call->args[SHARD_TABLE].shape[0]), scratch = SHARD_SEGMENTS + 2 * chunks;
    void *window_totals = scratch < call->arg_count ? call->args[scratch].data : nullptr;
    for (int chunk = 0; chunk < chunks; chunk++) {
        const sorted_segment segment = segment_of(call, chunk);
        CLEAVE_TRY(rule_folds(params_of(call).fold) ? fold_segment(call, segment, window_totals)
                                                    : move_segment(call, segment, true));
    }
    return CLEAVE_OK;
}
