/* A generator on a GPU is a map from positions to values. */
#include "ops/create/generate.h"
#include "ops/map/map.h"

#include <cleave/cuda.cuh>

namespace {

__global__ void generate_elements(generator g, loop_nest nest, int64_t first_position, char *out,
                                  int64_t count) {
    CLEAVE_CUDA_EACH (i, count) {
        int64_t offsets[LOOP_OPERANDS];
        loop_locate(&nest, i, offsets);
        number_store(g.type, out + offsets[0], g.made,
                     generate_one(&g, g.kind, g.made, first_position + offsets[1]));
    }
}

cleave_status launch_general(const cleave_call *call, const gpu_map *map) {
    return cleave_cuda_each(
        call, generate_elements, map->count, *static_cast<const generator *>(map->params),
        map->nest, map->operands[1].origin, static_cast<char *>(call->args[0].data), map->count);
}

void write_statements(FILE *source, const gpu_map *map) {
    const generator &g = *static_cast<const generator *>(map->params);
    fprintf(source,
            "    number n = generate_one(&params, generator_kind(%d), number_type(%d), "
            "elements[1].i64);\n"
            "    number_store(number_type(%d), elements, number_type(%d), n);\n",
            g.kind, g.made, g.type, g.made);
}

} // namespace

CUDA_VARIANT(generate_cuda) {
    static const map_function function = {"ops/create/generator.h", "generator", write_statements,
                                          launch_general};
    const auto *tile = static_cast<const generator_tile *>(call->params);
    gpu_map map = {&function, &tile->values, call->args[0].count, {}, {}};
    generator_nest(call, &map.nest);
    map.operands[0] = map_operand_of(&call->args[0]);
    map.operands[1] = {tile->first_position, 0, true};
    return map_launch(call, &map);
}
