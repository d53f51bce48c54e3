/* Each row of the grid copies one piece. The double knows this kernel by name, so it runs
 * only as PTX. */
#include "core/base.h"
#include "device/cuda/pieces.h"

namespace {

constexpr int THREADS = 256, WARP = 32, WORDS_IN_FLIGHT = 4;
/* A link is slower than memory, so a few blocks fill it and leave the rest to other kernels. */
constexpr int BLOCKS_PER_SM = 4;

/* Only the last AXES axes are longer than 1, and each costs a division. */
template <typename Word, int AXES>
__device__ void copy_words(const packed_piece &piece) {
    const packed_piece p = piece;
    const uint32_t run = p.width / sizeof(Word), words = run * p.count[0] * p.count[1] * p.count[2];
    const uint32_t threads = gridDim.x * blockDim.x;
    for (uint32_t first = blockIdx.x * blockDim.x + threadIdx.x; first < words;
         first += WORDS_IN_FLIGHT * threads) {
        Word values[WORDS_IN_FLIGHT];
        char *targets[WORDS_IN_FLIGHT];
#pragma unroll
        for (uint32_t k = 0; k < WORDS_IN_FLIGHT; k++) {
            uint32_t rest = first + k * threads, length = run;
            if (rest >= words)
                break;
            int64_t to = 0, from = 0, to_step = sizeof(Word), from_step = sizeof(Word);
#pragma unroll
            for (int a = PIECE_AXES - 1; a >= PIECE_AXES - AXES; a--) {
                to += rest % length * to_step;
                from += rest % length * from_step;
                rest /= length;
                length = p.count[a];
                to_step = p.to_stride[a];
                from_step = p.from_stride[a];
            }
            values[k] = *reinterpret_cast<const Word *>(p.from + from + rest * from_step);
            targets[k] = p.to + to + rest * to_step;
        }
#pragma unroll
        for (uint32_t k = 0; k < WORDS_IN_FLIGHT; k++)
            if (first + k * threads < words)
                *reinterpret_cast<Word *>(targets[k]) = values[k];
    }
}

template <typename Word>
__device__ void copy_words(const packed_piece &p) {
    if (p.count[0] > 1 || p.count[1] > 1)
        copy_words<Word, PIECE_AXES>(p);
    else if (p.count[2] > 1)
        copy_words<Word, 1>(p);
    else
        copy_words<Word, 0>(p);
}

__global__ void __launch_bounds__(THREADS) copy_pieces(const __grid_constant__ piece_table table) {
    const packed_piece &p = table.pieces[blockIdx.y];
    switch (table.word_bits[blockIdx.y]) {
    case 0:
        return copy_words<uint8_t>(p);
    case 1:
        return copy_words<uint16_t>(p);
    case 2:
        return copy_words<uint32_t>(p);
    case 3:
        return copy_words<uint64_t>(p);
    default:
        return copy_words<uint4>(p);
    }
}

int widest_word_bits(const packed_piece &p) {
    uint64_t bits = uintptr_t(p.to) | uintptr_t(p.from) | p.width | sizeof(uint4);
    for (int a = 0; a < PIECE_AXES; a++)
        bits |= uint64_t(p.to_stride[a]) | uint64_t(p.from_stride[a]);
    return lowest_bit(bits);
}

} // namespace

cudaError_t pieces_load(void) {
    cudaFuncAttributes unused;
    return cudaFuncGetAttributes(&unused, copy_pieces);
}

cudaError_t pieces_launch(const packed_piece *pieces, int count, int sm_count,
                          cudaStream_t stream) {
    piece_table table = {};
    int64_t most_words = 0;
    for (int i = 0; i < count; i++) {
        const packed_piece &p = table.pieces[i] = pieces[i];
        table.word_bits[i] = uint8_t(widest_word_bits(p));
        most_words = max64(most_words, int64_t(p.width >> table.word_bits[i]) * p.count[0] *
                                           p.count[1] * p.count[2]);
    }
    cudaLaunchConfig_t config = {};
    config.blockDim = unsigned(min64(round_up(most_words, WARP), THREADS));
    config.gridDim = dim3(unsigned(min64(ceil_div(most_words, int64_t{THREADS} * WORDS_IN_FLIGHT),
                                         ceil_div(int64_t{sm_count} * BLOCKS_PER_SM, count))),
                          unsigned(count));
    config.stream = stream;
    return cudaLaunchKernelEx(&config, copy_pieces, table);
}
