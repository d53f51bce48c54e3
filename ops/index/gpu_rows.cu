/* Moving rows on a GPU. Neighbouring threads take neighbouring words of the side that is in order.
 */
#include "ops/index/kernels.h"
#include "ops/index/warp.cuh"

namespace {

/* A warp stores rows of this many words one at a time, and shorter ones a lane to each. */
constexpr int64_t LONG_ROW_WORDS = 16;
constexpr int64_t NO_ROW = -1;

/* Each of these says which row of the other side belongs to position i. */
struct by_index {
    index_params params;
    const void *indices;
    uint32_t *tail;

    __device__ int64_t operator()(int64_t i) const {
        uint64_t row =
            index_resolve(index_load(params.index_type, indices, i), index_wrap(&params));
        if (row < uint64_t(params.rows))
            return int64_t(row);
        if (tail)
            atomicMin(&tail[TAIL_BAD_POSITION], uint32_t(i));
        return NO_ROW;
    }
};

struct by_slot {
    const uint32_t *slots;

    __device__ int64_t operator()(int64_t i) const {
        return slots[i];
    }
};

/* One chunk's entries in one shard. A gather's shard has few buckets, and mostly one.
 * The entries come from another GPU, and are garbage if that collective was aborted (N14). */
struct by_offset {
    index_params params;
    const uint32_t *offsets, *starts;
    int64_t bucket_count, entries, rows;

    __device__ int64_t row_in(int64_t bucket, int64_t i) const {
        const int64_t row = bucket_base(&params, bucket) + offsets[i];
        return uint64_t(row) < uint64_t(rows) ? row : NO_ROW;
    }

    __device__ int64_t operator()(int64_t i) const {
        int64_t bucket = 0;
        while (bucket + 1 < bucket_count && i >= starts[bucket + 1] - starts[0])
            bucket++;
        return row_in(bucket, i);
    }
};

template <typename Word, bool Reads, typename Rows>
__global__ void move_rows(Word *in_order, Word *other, int64_t count, int64_t words, Rows row_at) {
    CLEAVE_CUDA_EACH (at, count * words) {
        const int64_t i = words == 1 ? at : at / words, row = row_at(i);
        if (row == NO_ROW)
            continue;
        Word *there = other + row * words + (at - i * words);
        *(Reads ? in_order + at : there) = *(Reads ? there : in_order + at);
    }
}

/* Calls launch(Word()) with the widest word that the addresses and the row's size allow. */
template <typename Launch>
cleave_status with_word(const void *a, const void *b, int64_t row_bytes, Launch launch) {
    const uint64_t bits = uintptr_t(a) | uintptr_t(b) | uint64_t(row_bytes);
    return bits % 16 == 0  ? launch(uint4())
           : bits % 8 == 0 ? launch(uint64_t())
           : bits % 4 == 0 ? launch(uint32_t())
           : bits % 2 == 0 ? launch(uint16_t())
                           : launch(uint8_t());
}

const index_params &params_of(const cleave_call *call) {
    return *static_cast<const index_params *>(call->params);
}

template <bool Reads, typename Rows>
cleave_status launch_move(const cleave_call *call, void *in_order, void *other, int64_t count,
                          Rows row_at) {
    const int64_t row_bytes = params_of(call).row_bytes;
    return with_word(in_order, other, row_bytes, [&](auto word) {
        using Word = decltype(word);
        const int64_t words = row_bytes / int64_t(sizeof(Word));
        return cleave_cuda_each(call, move_rows<Word, Reads, Rows>, count * words,
                                static_cast<Word *>(in_order), static_cast<Word *>(other), count,
                                words, row_at);
    });
}

__global__ void only_check(int64_t count, by_index row_at) {
    CLEAVE_CUDA_EACH (i, count)
        row_at(i);
}

__global__ void open_tail(uint32_t *row) {
    row[0] = 0;
    row[1 + TAIL_BAD_POSITION] = NO_BAD_INDEX;
}

__global__ void close_tail(by_index checked) {
    tail_note_value(checked.tail, checked.params.index_type, checked.indices);
}

template <typename Word>
struct assign_word {
    char *data;
    const char *values;

    __device__ void operator()(int64_t to, int64_t from) const {
        reinterpret_cast<Word *>(data)[to] = reinterpret_cast<const Word *>(values)[from];
    }
};

struct add_element {
    char *data;
    const char *values;
    number_type type;

    __device__ void operator()(int64_t to, int64_t from) const {
        element_add(type, data + to * number_size(type), values + from * number_size(type));
    }
};

/* A bucket's rows belong to one warp, which stores its entries in order. So duplicates come out as
 * they would serially, without atomics. Long rows are shared among `strips` warps, by column. */
template <typename Store>
__global__ void store_buckets(by_offset segment, int64_t words, int64_t strips, Store store) {
    const int64_t bucket = warp_id() / strips, strip = warp_id() % strips;
    if (bucket >= segment.bucket_count)
        return;
    const int64_t begin = segment.starts[bucket] - segment.starts[0];
    const int64_t end = min64(segment.starts[bucket + 1] - segment.starts[0], segment.entries);
    if (words >= LONG_ROW_WORDS) {
        for (int64_t i = begin; i < end; i++) {
            const int64_t row = segment.row_in(bucket, i);
            for (int64_t w = strip * WARP + lane_id(); row != NO_ROW && w < words;
                 w += strips * WARP)
                store(row * words + w, i * words + w);
        }
        return;
    }
    for (int64_t first = begin; first < end; first += WARP) {
        const int64_t i = first + lane_id();
        const int64_t row = i < end ? segment.row_in(bucket, i) : NO_ROW;
        const unsigned present = __ballot_sync(ALL_LANES, i < end);
        const uint32_t offset = i < end ? segment.offsets[i] : 0;
        const unsigned turn = lanes_before(__match_any_sync(ALL_LANES, offset) & present);
        for (unsigned now = 0; __ballot_sync(ALL_LANES, i < end && turn >= now) != 0; now++) {
            for (int64_t w = 0; row != NO_ROW && turn == now && w < words; w++)
                store(row * words + w, i * words + w);
            __syncwarp();
        }
    }
}

template <typename Store>
cleave_status launch_store(const cleave_call *call, const by_offset &segment, int64_t word_size,
                           Store store) {
    const int64_t words = segment.params.row_bytes / word_size;
    const int64_t strips = min64(ceil_div(words, WARP), ceil_div(8192, segment.bucket_count));
    return launch_warps(call, store_buckets<Store>, segment.bucket_count * strips, segment, words,
                        strips, store);
}

by_offset segment_of(const cleave_call *call, int64_t chunk) {
    const cleave_buffer &table = call->args[SHARD_TABLE];
    const cleave_buffer &data = call->args[SHARD_DATA];
    const cleave_buffer &offsets = call->args[SHARD_SEGMENTS + 2 * chunk];
    return {params_of(call),
            static_cast<const uint32_t *>(offsets.data),
            &CLEAVE_AT2(const uint32_t, table, chunk, 0),
            table.shape[1] - 1,
            offsets.count,
            data.count * data.item_size / max64(params_of(call).row_bytes, 1)};
}

} // namespace

CUDA_VARIANT(index_direct_cuda) {
    const cleave_buffer *args = call->args;
    const int64_t count = args[DIRECT_INDEX].count;
    auto *row =
        static_cast<uint32_t *>(call->arg_count > DIRECT_TABLE ? args[DIRECT_TABLE].data : nullptr);
    const by_index row_at = {params_of(call), args[DIRECT_INDEX].data, row ? row + 1 : nullptr};
    if (row)
        CLEAVE_TRY(cleave_cuda_launch(call, open_tail, dim3(1), dim3(1), row));
    CLEAVE_TRY(row_at.params.row_bytes == 0
                   ? cleave_cuda_each(call, only_check, count, count, row_at)
                   : launch_move<true>(call, args[DIRECT_OUT].data, args[DIRECT_DATA].data, count,
                                       row_at));
    return row ? cleave_cuda_launch(call, close_tail, dim3(1), dim3(1), row_at) : CLEAVE_OK;
}

CUDA_VARIANT(index_restore_cuda) {
    const cleave_buffer *args = call->args;
    return launch_move<true>(call, args[REORDER_TO].data, args[REORDER_FROM].data,
                             args[REORDER_ROUTE].count,
                             by_slot{static_cast<const uint32_t *>(args[REORDER_ROUTE].data)});
}

CUDA_VARIANT(index_pack_cuda) {
    const cleave_buffer *args = call->args;
    return launch_move<false>(call, args[REORDER_FROM].data, args[REORDER_TO].data,
                              args[REORDER_ROUTE].count,
                              by_slot{static_cast<const uint32_t *>(args[REORDER_ROUTE].data)});
}

CUDA_VARIANT(index_serve_cuda) {
    for (int64_t chunk = 0; chunk < call->args[SHARD_TABLE].shape[0]; chunk++) {
        const cleave_buffer *segment = &call->args[SHARD_SEGMENTS + 2 * chunk];
        CLEAVE_TRY(launch_move<true>(call, segment[1].data, call->args[SHARD_DATA].data,
                                     segment[0].count, segment_of(call, chunk)));
    }
    return CLEAVE_OK;
}

CUDA_VARIANT(index_apply_cuda) {
    const index_params &p = params_of(call);
    char *data = static_cast<char *>(call->args[SHARD_DATA].data);
    for (int64_t chunk = 0; chunk < call->args[SHARD_TABLE].shape[0]; chunk++) {
        const by_offset segment = segment_of(call, chunk);
        const char *values = static_cast<char *>(call->args[SHARD_SEGMENTS + 2 * chunk + 1].data);
        if (!values)
            continue;
        if (p.added_type != NUMBER_NONE)
            CLEAVE_TRY(launch_store(call, segment, number_size(p.added_type),
                                    add_element{data, values, p.added_type}));
        else
            CLEAVE_TRY(with_word(data, values, p.row_bytes, [&](auto word) {
                return launch_store(call, segment, int64_t(sizeof word),
                                    assign_word<decltype(word)>{data, values});
            }));
    }
    return CLEAVE_OK;
}
