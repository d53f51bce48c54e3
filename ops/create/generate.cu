/* A generator on a GPU is a map from positions to values. */
#include "ops/base/short_nest.h"
#include "ops/create/generate.h"
#include "ops/map/map.h"

#include <cleave/cuda.cuh>

namespace {

/* Seeding takes the generator out of constant memory, so it is a kernel apart. */
template <bool has_seed_array>
__global__ void generate_elements(generator g, const __grid_constant__ short_nest nest,
                                  int64_t first_position, char *out, int64_t count) {
    if (has_seed_array)
        generator_seed(&g, g.kind, *g.added_seed);
    CLEAVE_CUDA_EACH (i, count) {
        int64_t offsets[SHORT_OPERANDS];
        short_locate(&nest, i, offsets);
        number_store(g.type, out + offsets[0], g.made,
                     generate_one(&g, g.kind, g.made, first_position + offsets[1]));
    }
}

cleave_status launch_general(const cleave_call *call, const gpu_map *map) {
    const generator &g = *static_cast<const generator *>(map->params);
    return cleave_cuda_each(call, g.added_seed ? generate_elements<true> : generate_elements<false>,
                            map->count, g, short_nest_of(&map->nest), map->operands[1].origin,
                            static_cast<char *>(call->args[0].data), map->count);
}

void write_statements(FILE *source, const gpu_map *map) {
    const generator &g = *static_cast<const generator *>(map->params);
    /* A read-only load lets the compiler derive the keys once for all of a thread's elements. */
    if (g.added_seed)
        fprintf(source,
                "    generator g = params;\n"
                "    generator_seed(&g, generator_kind(%d), __ldg(g.added_seed));\n",
                g.kind);
    else
        fputs("    const generator &g = params;\n", source);
    fprintf(source,
            "    number n = generate_one(&g, generator_kind(%d), number_type(%d), "
            "elements[1].i64);\n"
            "    number_store(number_type(%d), elements, number_type(%d), n);\n",
            g.kind, g.made, g.type, g.made);
}

} // namespace

CUDA_VARIANT(generate_cuda) {
    static const map_function function = {"ops/create/generator.h", "generator", write_statements,
                                          launch_general};
    const auto *tile = static_cast<const generator_tile *>(call->params);
    generator values = tile->values;
    if (call->arg_count > 1)
        values.added_seed = static_cast<const uint64_t *>(call->args[1].data);
    gpu_map map = {&function, &values, call->args[0].count, {}, {}};
    generator_nest(call, &map.nest);
    map.operands[0] = map_operand_of(&call->args[0]);
    map.operands[1] = {tile->first_position, 0, true};
    return map_launch(call, &map);
}
