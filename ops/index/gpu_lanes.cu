/* Taking from lanes on a GPU. */
#include "ops/base/gpu.cuh"
#include "ops/index/lanes.h"

namespace {

struct lanes_work {
    lanes_params params;
    loop_nest nest;
    char *out;
    const char *index, *data;
    int64_t pitch;
    lanes_verdict *verdict;
};

template <typename Word>
__global__ void take(const __grid_constant__ lanes_work w, int64_t count) {
    CLEAVE_CUDA_EACH (i, count) {
        int64_t offsets[LOOP_OPERANDS];
        loop_locate(&w.nest, i, offsets);
        const char *at = w.index + offsets[LANES_INDEX];
        const uint64_t place =
            place_in_lane(&w.params, w.params.index_type == NUMBER_INT64
                                         ? *reinterpret_cast<const int64_t *>(at)
                                         : number_load(w.params.index_type, at).i);
        if (place < uint64_t(w.params.length))
            *reinterpret_cast<Word *>(w.out + offsets[LANES_OUT]) = *reinterpret_cast<const Word *>(
                w.data + offsets[LANES_DATA] + int64_t(place) * w.pitch);
        else
            atomicMax(&w.verdict->inverted_position,
                      ~uint64_t(w.params.first_position + offsets[LANES_POSITIONS]));
    }
}

__global__ void complete(lanes_verdict *verdict, const __grid_constant__ lanes_params params,
                         const __grid_constant__ cleave_buffer index) {
    verdict_complete(verdict, &params, &index);
}

} // namespace

CUDA_VARIANT(index_lanes_cuda) {
    const lanes_params &p = *static_cast<const lanes_params *>(call->params);
    const cleave_buffer &out = call->args[LANES_OUT];
    lanes_work w = {p,
                    {},
                    data_of<char>(call, LANES_OUT),
                    data_of<const char>(call, LANES_INDEX),
                    data_of<const char>(call, LANES_DATA),
                    call->args[LANES_DATA].strides[p.axis],
                    data_of<lanes_verdict>(call, LANES_VERDICT)};
    lanes_loop(call, &w.nest);
    CLEAVE_TRY(clear_bytes(call, w.verdict, sizeof *w.verdict));
    CLEAVE_TRY(cleave_cuda_each(call,
                                out.item_size == 1   ? take<uint8_t>
                                : out.item_size == 2 ? take<uint16_t>
                                : out.item_size == 4 ? take<uint32_t>
                                                     : take<uint64_t>,
                                out.count, w, out.count));
    return cleave_cuda_launch(call, complete, dim3(1), dim3(1), w.verdict, p,
                              call->args[LANES_INDEX]);
}
