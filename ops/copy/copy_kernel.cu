/* A copy on a GPU is a map of the widest words that its addresses allow. */
#include "ops/base/short_nest.h"
#include "ops/copy/copy_kernel.h"
#include "ops/map/map.h"

#include <cleave/cuda.cuh>

namespace {

template <typename Word>
__global__ void copy_words(const __grid_constant__ short_nest nest, char *to, const char *from,
                           int64_t count, fill_pattern pattern) {
    Word filler;
    memcpy(&filler, &pattern, sizeof filler);
    CLEAVE_CUDA_EACH (i, count) {
        int64_t offsets[SHORT_OPERANDS];
        short_locate(&nest, i, offsets);
        *reinterpret_cast<Word *>(to + offsets[0]) =
            from ? *reinterpret_cast<const Word *>(from + offsets[1]) : filler;
    }
}

cleave_status launch_general(const cleave_call *call, const gpu_map *map) {
    const int size = map->operands[0].size;
    const auto kernel = size == 16  ? copy_words<uint4>
                        : size == 8 ? copy_words<uint64_t>
                        : size == 4 ? copy_words<uint32_t>
                        : size == 2 ? copy_words<uint16_t>
                                    : copy_words<uint8_t>;
    return cleave_cuda_each(call, kernel, map->count, short_nest_of(&map->nest),
                            reinterpret_cast<char *>(map->operands[0].origin),
                            reinterpret_cast<const char *>(map->operands[1].origin), map->count,
                            *static_cast<const fill_pattern *>(map->params));
}

void write_statements(FILE *source, const gpu_map *map) {
    fprintf(source, "    elements[0] = %s;\n",
            map->operands[1].size > 0 ? "elements[1]" : "params");
}

int widest_word(const strided_copy &copy) {
    uint64_t bits = uintptr_t(copy.to) | uintptr_t(copy.from) | uint64_t(copy.width) | CHUNK_BYTES;
    for (int a = 0; a < copy.depth; a++)
        bits |= uint64_t(copy.axis[a].to_stride) | uint64_t(copy.axis[a].from_stride);
    return 1 << lowest_bit(bits);
}

} // namespace

CUDA_VARIANT(copy_cuda) {
    static const map_function function = {"ops/base/number.h", "any_element", write_statements,
                                          launch_general};
    static const fill_pattern unused = {};
    strided_copy copy;
    describe_copy(call, &copy);
    const int word = widest_word(copy);
    int64_t shape[LOOP_MAX_DEPTH] = {copy.width / word};
    int64_t to_strides[LOOP_MAX_DEPTH] = {word}, from_strides[LOOP_MAX_DEPTH] = {word};
    for (int a = 0; a < copy.depth; a++) {
        shape[1 + a] = copy.axis[a].count;
        to_strides[1 + a] = copy.axis[a].to_stride;
        from_strides[1 + a] = copy.axis[a].from_stride;
    }
    const int64_t *strides[LOOP_OPERANDS] = {to_strides, copy.from ? from_strides : nullptr};
    gpu_map map = {&function,
                   copy.from ? &unused : call->params,
                   call->args[0].count * call->args[0].item_size / word,
                   {},
                   {}};
    loop_init(&map.nest, 1 + copy.depth, shape, strides);
    map.operands[0] = {int64_t(uintptr_t(copy.to)), word, false};
    map.operands[1] = {int64_t(uintptr_t(copy.from)), copy.from ? word : 0, false};
    return map_launch(call, &map);
}
