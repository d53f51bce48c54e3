/* The tasks that pack and unpack Arrow's bitmaps. */
#include "interop/arrow/bitmap.h"

#include "interop/arrow/bitmap_kernel.h"
#include "ops/base/tiling.h"

static cleave_status pack_bits_cpu(const cleave_call *call) {
    for (int64_t i = 0; i < call->args[0].count; i++)
        pack_byte(&call->args[0], &call->args[1], i);
    return CLEAVE_OK;
}

static cleave_status submit_packing(const operation *op, const cleave_part *tile, void *context) {
    static const cleave_kernel kernel =
        CLEAVE_KERNEL(.name = "pack bits", .cpu = pack_bits_cpu, .cuda = IF_CUDA(pack_bits_cuda));
    const cleave_view *all = context;
    cleave_view booleans =
        cleave_rows(*all, 8 * tile->begin[0], min64(8 * tile->end[0], all->shape[0]));
    return operation_submit(op,
                            CLEAVE_TASK(.kernel = &kernel, .home_range = on_device(tile->device),
                                        CLEAVE_ARGS(cleave_out(tile->view), cleave_in(booleans))));
}

cleave_status bitmap_pack(cleave_view bytes, cleave_view booleans) {
    operation op;
    CLEAVE_TRY(operation_begin(&op, (cleave_view[]){bytes, booleans}, 2, NULL));
    return operation_end(&op, tile_each(&op, &bytes, 9, submit_packing, &booleans));
}

int64_t bitmap_count(const uint8_t *bytes, int64_t length) {
    int64_t count = 0;
    for (int64_t i = 0; i < ceil_div(length, 8); i++)
        count += __builtin_popcount(bytes[i]);
    return count;
}

static cleave_status unpack_bits_cpu(const cleave_call *call) {
    unpack_params params = *(const unpack_params *)call->params;
    for (int64_t i = 0; i < call->args[0].count; i++)
        unpack_boolean(&call->args[0], &call->args[1], params, i);
    return CLEAVE_OK;
}

typedef struct unpacking {
    cleave_view bytes;
    unpack_params params;
} unpacking;

static cleave_status submit_unpacking(const operation *op, const cleave_part *tile, void *context) {
    static const cleave_kernel kernel = CLEAVE_KERNEL(.name = "unpack bits", .cpu = unpack_bits_cpu,
                                                      .cuda = IF_CUDA(unpack_bits_cuda));
    const unpacking *all = context;
    unpack_params params = all->params;
    int64_t per_byte = 8 * params.repeat, first = params.skipped + tile->begin[0];
    cleave_view bytes = cleave_rows(all->bytes, first / per_byte,
                                    ceil_div(params.skipped + tile->end[0], per_byte));
    params.skipped = first % per_byte;
    cleave_arg booleans = params.narrows ? cleave_inout(tile->view) : cleave_out(tile->view);
    return operation_submit(
        op, CLEAVE_TASK(.kernel = &kernel, .home_range = on_device(tile->device),
                        CLEAVE_ARGS(booleans, cleave_in(bytes)), CLEAVE_PARAMS(params)));
}

cleave_status bitmap_unpack(cleave_view booleans, cleave_view bytes, int64_t first_bit,
                            int64_t repeat, bool narrows) {
    operation op;
    unpacking all = {bytes, {first_bit * repeat, repeat, narrows}};
    CLEAVE_TRY(operation_begin(&op, (cleave_view[]){booleans, bytes}, 2, NULL));
    return operation_end(&op, tile_each(&op, &booleans, 2, submit_unpacking, &all));
}
