/* A shard's part among peers: moving its rows to or from the chunks' GPUs. Only its own memory is
 * used at random; a peer's is read and written in runs. */
#include "ops/index/owner.cuh"

namespace {

template <typename Word>
__global__ void __launch_bounds__(BLOCK)
    move_entries(const __grid_constant__ shard_walk w, const __grid_constant__ shard_rows r,
                 bool gathers) {
    if (!gathers && has_bad_index(w))
        return;
    each_slice(w, [&](const tile_slice &s) {
        each_batch(w, s, r.words, [&](const word_batch &b) {
            Word *values[BATCH], *targets[BATCH], held[BATCH];
            locate_values(w, r, s, b, values);
#pragma unroll
            for (int k = 0; k < BATCH; k++) {
                Word *own =
                    static_cast<Word *>(r.data) + uint64_t(b.offsets[k]) * r.words + b.columns[k];
                targets[k] = gathers ? values[k] : own;
                if (b.offsets[k] != DROPPED)
                    held[k] = *(gathers ? own : values[k]);
            }
#pragma unroll
            for (int k = 0; k < BATCH; k++)
                if (b.offsets[k] != DROPPED)
                    *targets[k] = held[k];
        });
    });
}

} // namespace

CUDA_VARIANT(peers_move_cuda) {
    const peer_params &p = peer_params_of(call);
    uint64_t bits = uint64_t(p.index.row_bytes);
    for (int a = p.chunk_count; a < call->arg_count; a++)
        bits |= uintptr_t(call->args[a].data);
    return with_word(bits, [&](auto word) {
        return on_each_shard(call, sizeof word, [&](const cleave_call *there, auto &w, auto &r) {
            return cleave_cuda_launch(there, move_entries<decltype(word)>, grid_for(there, w),
                                      dim3(BLOCK), w, r, p.gathers);
        });
    });
}
