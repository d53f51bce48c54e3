/* The GPU kernels of a sort. They make unsigned keys for CUB, and turn those back into values. */
#include "ops/base/gpu.cuh"
#include "ops/base/gpu_sort.h"
#include "ops/sort/kernels.h"

#include <cleave/cuda.cuh>

namespace {

/* A chunk is grouped by sorting tags: an element's bucket, above its position in the chunk. */
constexpr int TAG_SHIFT = 48;

/* A sort in scratch memory. What narrow keys leave of their arrays goes to CUB. */
gpu_sort_job job_in(const cleave_buffer &scratch, int64_t count, int key_bytes,
                    bool with_positions) {
    char *const begin = static_cast<char *>(scratch.data), *next = begin;
    gpu_sort_job job = {};
    job.key_bytes = key_bytes;
    job.value_bytes = with_positions ? 8 : 0;
    job.count = count;
    for (int i = 0; i < 2; i++) {
        job.keys[i] = next;
        job.values[i] = next + round_up(count * key_bytes, 64);
        next = static_cast<char *>(job.values[i]) + scratch_pitch(count) * job.value_bytes;
    }
    job.scratch = next;
    job.scratch_bytes = scratch.count - (next - begin);
    return job;
}

__global__ void take_samples(sort_params p, cleave_buffer keys, cleave_buffer chunk) {
    CLEAVE_CUDA_EACH (i, keys.count)
        CLEAVE_AT(uint64_t, keys, i) = sampled_key(&p, &chunk, i);
}

__global__ void make_tags(sort_params p, uint64_t *tags, cleave_buffer chunk,
                          const uint64_t *splitters) {
    const key_format f = p.plan.format;
    CLEAVE_CUDA_EACH (i, chunk.count) {
        uint64_t key = key_of(f, load_bits(&CLEAVE_AT(char, chunk, i), f.bytes));
        tags[i] =
            uint64_t(bucket_of(splitters, p.plan.table_length, key, p.begin + i) << TAG_SHIFT | i);
    }
}

__global__ void follow_tags(sort_params p, char *values, int64_t *positions, cleave_buffer chunk,
                            const uint64_t *tags) {
    const int bytes = int(chunk.item_size);
    CLEAVE_CUDA_EACH (i, chunk.count) {
        int64_t from = int64_t(tags[i] % (uint64_t(1) << TAG_SHIFT));
        store_bits(values + i * bytes, bytes, load_bits(&CLEAVE_AT(char, chunk, from), bytes));
        if (positions)
            positions[i] = p.begin + from;
    }
}

__global__ void find_offsets(sort_params p, int64_t *offsets, const uint64_t *tags, int64_t count) {
    CLEAVE_CUDA_EACH (bucket, p.plan.buckets + 1) {
        int64_t low = 0, high = count;
        while (low < high) {
            int64_t middle = (low + high) / 2;
            if (int64_t(tags[middle] >> TAG_SHIFT) < bucket)
                low = middle + 1;
            else
                high = middle;
        }
        offsets[bucket] = p.begin + low;
    }
}

constexpr int THREADS = 256;

/* Each thread has this many loads in flight. */
constexpr int BATCH = 8;

/* Calls store(i, element i) for each element of a vector. */
template <typename Element, typename Store>
__device__ void each_element(const void *data, int64_t stride, int64_t count, Store store) {
    const int64_t first = int64_t(blockIdx.x) * (THREADS * BATCH) + threadIdx.x;
    const int left = int(min64(count - first, THREADS * BATCH));
    const char *from = static_cast<const char *>(data) + first * stride;
    Element elements[BATCH];
#pragma unroll
    for (int k = 0; k < BATCH; k++, from += THREADS * stride)
        if (k * THREADS < left)
            elements[k] = *reinterpret_cast<const Element *>(from);
#pragma unroll
    for (int k = 0; k < BATCH; k++)
        if (k * THREADS < left)
            store(first + k * THREADS, elements[k]);
}

dim3 blocks_for(int64_t count) {
    return dim3(unsigned(ceil_div(count, THREADS * BATCH)));
}

/* An argsort's positions are `given`, or else count from 0. */
template <typename Bits, typename Key>
__global__ void make_keys(key_format f, Key *keys, int64_t *positions, cleave_buffer piece,
                          const char *__restrict__ given, int64_t given_stride, int given_bytes) {
    f.bytes = sizeof(Bits);
    each_element<Bits>(piece.data, piece.strides[0], piece.count, [&](int64_t i, Bits bits) {
        keys[i] = Key(key_of(f, bits));
        if (positions)
            positions[i] = given ? int64_t(load_bits(given + i * given_stride, given_bytes)) : i;
    });
}

template <typename Bits, typename Key>
__global__ void deliver_values(key_format f, cleave_buffer out, const void *keys) {
    f.bytes = sizeof(Bits);
    each_element<Key>(keys, sizeof(Key), out.count,
                      [&](int64_t i, Key key) { CLEAVE_AT(Bits, out, i) = Bits(bits_of(f, key)); });
}

__global__ void deliver_positions(cleave_buffer out, const void *positions) {
    each_element<int64_t>(positions, sizeof(int64_t), out.count, [&](int64_t i, int64_t position) {
        store_bits(&CLEAVE_AT(char, out, i), int(out.item_size), uint64_t(position));
    });
}

template <typename Bits, typename Key = Bits>
cleave_status sort_as(const cleave_call *call, const sort_plan &plan) {
    const cleave_buffer &out = call->args[BUCKET_OUT];
    const bool given = pieces_have_positions(&plan);
    gpu_sort_job job =
        job_in(call->args[BUCKET_SCRATCH], out.count, sizeof(Key), plan.with_positions);
    job.end_bit = 8 * sizeof(Bits);
    int64_t filled = 0;
    for (int a = first_piece(&plan); a < call->arg_count; a += 1 + given) {
        const cleave_buffer &piece = call->args[a], &positions = call->args[a + given];
        CLEAVE_TRY(cleave_cuda_launch(
            call, make_keys<Bits, Key>, blocks_for(piece.count), dim3(THREADS), plan.format,
            static_cast<Key *>(job.keys[0]) + filled,
            plan.with_positions ? static_cast<int64_t *>(job.values[0]) + filled : nullptr, piece,
            given ? static_cast<const char *>(positions.data) : nullptr, positions.strides[0],
            int(positions.item_size)));
        filled += piece.count;
    }
    CLEAVE_TRY(gpu_sort(call, &job));
    if (const cleave_buffer *sorted = sorted_keys_of(call, &plan))
        CLEAVE_TRY(cleave_cuda_launch(call, deliver_values<Bits, Key>, blocks_for(out.count),
                                      dim3(THREADS), plan.format, *sorted, job.keys[0]));
    if (!plan.with_positions)
        return CLEAVE_OK;
    return cleave_cuda_launch(call, deliver_positions, blocks_for(out.count), dim3(THREADS), out,
                              job.values[0]);
}

/* Keys of 1 or 2 bytes become 4 beside positions, where they would save little, and in a bucket so
 * short that its scratch memory lacks the room that CUB wants for them. */
template <typename Bits>
cleave_status sort_narrow(const cleave_call *call, const sort_plan &plan) {
    if (plan.with_positions)
        return sort_as<Bits, uint32_t>(call, plan);
    gpu_sort_job question =
        job_in(call->args[BUCKET_SCRATCH], call->args[BUCKET_OUT].count, sizeof(Bits), false);
    const int64_t room = question.scratch_bytes;
    question.end_bit = 8 * sizeof(Bits);
    question.scratch = nullptr;
    CLEAVE_TRY(gpu_sort(call, &question));
    return question.scratch_bytes <= room ? sort_as<Bits>(call, plan)
                                          : sort_as<Bits, uint32_t>(call, plan);
}

} // namespace

CUDA_VARIANT(sort_sample_cuda) {
    const cleave_buffer &keys = call->args[SAMPLE_KEYS];
    return cleave_cuda_each(call, take_samples, keys.count,
                            *static_cast<const sort_params *>(call->params), keys,
                            call->args[SAMPLE_CHUNK]);
}

CUDA_VARIANT(sort_group_cuda) {
    const sort_params &p = *static_cast<const sort_params *>(call->params);
    const cleave_buffer &chunk = call->args[GROUP_CHUNK];
    gpu_sort_job job = job_in(call->args[GROUP_SCRATCH], chunk.count, 8, false);
    job.begin_bit = TAG_SHIFT;
    job.end_bit = TAG_SHIFT + lowest_bit(uint64_t(p.plan.table_length));
    CLEAVE_TRY(cleave_cuda_each(call, make_tags, chunk.count, p,
                                static_cast<uint64_t *>(job.keys[0]), chunk,
                                data_of<uint64_t>(call, GROUP_SPLITTERS)));
    CLEAVE_TRY(gpu_sort(call, &job));
    const uint64_t *tags = static_cast<const uint64_t *>(job.keys[0]);
    CLEAVE_TRY(cleave_cuda_each(call, find_offsets, p.plan.buckets + 1, p,
                                data_of<int64_t>(call, GROUP_OFFSETS), tags, chunk.count));
    int64_t *positions = p.plan.with_positions ? data_of<int64_t>(call, GROUP_POSITIONS) : nullptr;
    if (p.plan.carries)
        CLEAVE_TRY(cleave_cuda_each(call, follow_tags, chunk.count, p,
                                    data_of<char>(call, GROUP_POSITIONS), nullptr,
                                    call->args[GROUP_CARRIED], tags));
    return cleave_cuda_each(call, follow_tags, chunk.count, p, data_of<char>(call, GROUP_VALUES),
                            p.plan.carries ? nullptr : positions, chunk, tags);
}

CUDA_VARIANT(sort_bucket_cuda) {
    const sort_plan &plan = *static_cast<const sort_plan *>(call->params);
    switch (plan.format.bytes) {
    case 1:
        return sort_narrow<uint8_t>(call, plan);
    case 2:
        return sort_narrow<uint16_t>(call, plan);
    case 4:
        return sort_as<uint32_t>(call, plan);
    default:
        return sort_as<uint64_t>(call, plan);
    }
}
