/* A program on a GPU: a kernel of its own from NVRTC, or else one that interprets it. */
#include "ops/elementwise/program_gpu.cuh"

#include "ops/elementwise/program_gpu.h"
#include "ops/map/map.h"

#include <cleave/cuda.cuh>

namespace {

/* The interpreter's parameters, packed so that a short program launches quickly: the program, each
 * operand's address, and for each axis from the innermost its count and each operand's stride. */
template <int capacity>
struct packed_map {
    int64_t cells[capacity];
};

constexpr int FEW_CELLS = 64;
constexpr int ALL_CELLS =
    sizeof(program) / sizeof(int64_t) + LOOP_OPERANDS + CLEAVE_MAX_DIMS * (1 + LOOP_OPERANDS);
static_assert(sizeof(packed_map<ALL_CELLS>) + 2 * sizeof(int64_t) <= 4096, "CUDA 12.0's limit");

__device__ __noinline__ void interpret_elements(const int64_t *cells, int64_t count, int depth) {
    const program *p = reinterpret_cast<const program *>(cells);
    const int operands = 1 + p->input_count;
    const int64_t *origins = cells + program_size(p) / sizeof *cells;
    CLEAVE_CUDA_EACH (i, count) {
        char *elements[LOOP_OPERANDS];
        const int64_t *axis = origins + operands;
        int64_t position = i;
#pragma unroll 1
        for (int a = 0; a < depth; a++, axis += 1 + operands) {
            const int64_t outer = a + 1 < depth ? position / axis[0] : 0;
#pragma unroll 1
            for (int k = 0; k < operands; k++)
                elements[k] = (a == 0 ? reinterpret_cast<char *>(origins[k]) : elements[k]) +
                              (position - outer * axis[0]) * axis[1 + k];
            position = outer;
        }
        program_element(p, elements);
    }
}

template <int capacity>
__global__ void interpret(const __grid_constant__ packed_map<capacity> map, int64_t count,
                          int depth) {
    interpret_elements(map.cells, count, depth);
}

cleave_status launch_interpreter(const cleave_call *call, const program *p, const gpu_map *map) {
    packed_map<ALL_CELLS> all = {};
    const int operands = 1 + p->input_count, depth = map->nest.depth;
    memcpy(all.cells, p, program_size(p));
    int64_t *next = all.cells + program_size(p) / sizeof *next;
    for (int k = 0; k < operands; k++)
        *next++ = map->operands[k].origin;
    for (int a = depth - 1; a >= 0; a--, next += 1 + operands)
        memcpy(next, &map->nest.axis[a], size_t(1 + operands) * sizeof *next);
    if (next > all.cells + FEW_CELLS)
        return cleave_cuda_each(call, interpret<ALL_CELLS>, map->count, all, map->count, depth);
    packed_map<FEW_CELLS> few;
    memcpy(&few, &all, sizeof few);
    return cleave_cuda_each(call, interpret<FEW_CELLS>, map->count, few, map->count, depth);
}

/* Of the output and of a formula's operands; NULL for a scalar. */
struct addresses {
    char *of[1 + FORMULA_OPERANDS];
};

/* A thread loads this many elements before it needs one, to keep enough loads in flight. */
constexpr int PER_THREAD = 4;

/* For one step on dense floats, the commonest case, which should be fast even without NVRTC. */
template <number_type wide>
__global__ void compute_dense(formula f, addresses at, int64_t count, int64_t threads) {
    CLEAVE_CUDA_EACH (thread, threads) {
        number in[PER_THREAD][FORMULA_OPERANDS];
        for (int j = 0; j < PER_THREAD; j++) {
            const int64_t i = thread + j * threads;
            for (int k = 0; k < FORMULA_OPERANDS; k++) {
                if (!at.of[1 + k] || i >= count)
                    in[j][k] = f.operands[k].scalar;
                else if (formula_takes(f.op, wide, k) == NUMBER_BOOL)
                    in[j][k] = number_load(NUMBER_BOOL, at.of[1 + k] + i);
                else
                    in[j][k] = number_load(wide, at.of[1 + k] + i * number_size(wide));
            }
        }
#pragma unroll
        for (int j = 0; j < PER_THREAD; j++) {
            const int64_t i = thread + j * threads;
            if (i >= count)
                break;
            number n = formula_evaluate(f.op, f.outcomes, wide, wide, in[j][FIRST], in[j][SECOND],
                                        in[j][THIRD]);
            if (f.out == NUMBER_BOOL)
                number_store(NUMBER_BOOL, at.of[0] + i, NUMBER_INT64, n);
            else
                number_store(wide, at.of[0] + i * number_size(wide), wide, n);
        }
    }
}

bool is_dense_float(const formula &f, const loop_nest &nest) {
    const int64_t *strides = nest.axis[0].stride;
    bool is = (f.wide == NUMBER_FLOAT32 || f.wide == NUMBER_FLOAT64) && nest.depth == 1 &&
              f.result == f.out && f.out == made_type(f.op, f.wide) &&
              strides[0] == number_size(f.out);
    for (int k = 0; k < FORMULA_OPERANDS; k++) {
        const formula_operand &operand = f.operands[k];
        is &= operand.arg == 0 ||
              (operand.stored == operand.as && strides[operand.arg] == number_size(operand.as));
    }
    return is;
}

const program *program_of(const gpu_map *map) {
    return reinterpret_cast<const program *>(static_cast<const char *>(map->params) -
                                             offsetof(program, words));
}

cleave_status launch_general(const cleave_call *call, const gpu_map *map) {
    const program *p = program_of(map);
    const formula f = step_formula(p, p->words);
    if (p->words->step.length < p->length || !is_dense_float(f, map->nest))
        return launch_interpreter(call, p, map);
    addresses at = {{reinterpret_cast<char *>(map->operands[0].origin)}};
    for (int k = 0; k < FORMULA_OPERANDS; k++)
        if (f.operands[k].arg > 0)
            at.of[1 + k] = reinterpret_cast<char *>(map->operands[f.operands[k].arg].origin);
    const int64_t threads = ceil_div(map->count, PER_THREAD * 32) * 32;
    const auto kernel =
        f.wide == NUMBER_FLOAT32 ? compute_dense<NUMBER_FLOAT32> : compute_dense<NUMBER_FLOAT64>;
    return cleave_cuda_each(call, kernel, threads, f, at, map->count, threads);
}

void write_place(FILE *source, int place) {
    if (place < PLACE_REGISTER)
        fprintf(source, "&elements[%d]", place);
    else
        fprintf(source, "&registers[%d]", place - PLACE_REGISTER);
}

void write_operand(FILE *source, const program *p, const program_word *word, int k,
                   const char *words) {
    const auto &operand = word->step.operands[k];
    if (operand.place == PLACE_NONE) {
        fputs("number_zero()", source);
        return;
    }
    fprintf(source, "formula_load(number_type(%d), number_type(%d), ", operand.as, operand.stored);
    if (place_is_scalar(operand.place))
        fprintf(source, "&%s[%td]", words, step_scalar(word, operand.place) - &p->words->scalar);
    else
        write_place(source, operand.place);
    fputs(")", source);
}

/* Left to itself, ptxas spills the coefficients of double-precision series to fit more blocks.
 * Several steps need still more registers. */
void write_statements(FILE *source, const gpu_map *map) {
    const program *p = program_of(map);
    bool has_series = false;
    EACH_STEP (word, p)
        has_series |= is_elementary(opcode(word->step.op)) && word->step.wide == NUMBER_FLOAT64;
    if (has_series)
        fprintf(source, "#define MAP_LEAST_BLOCKS %d\n", p->register_count > 0 ? 2 : 3);
    program_write_statements(source, p, "params.words");
}

} // namespace

/* What the interpreter does for each step, with constants for all but the scalars. */
void program_write_statements(FILE *source, const program *p, const char *words) {
    fprintf(source, "    any_element registers[%d];\n", 1 + p->register_count);
    EACH_STEP (word, p) {
        const program_step &step = word->step;
        fprintf(source, "    formula_store(number_type(%d), ", step_out(p, &step));
        write_place(source, step.to);
        fprintf(source,
                ", number_type(%d), number_type(%d),\n"
                "        formula_evaluate(opcode(%d), %d, number_type(%d), number_type(%d)",
                step.result, made_type(opcode(step.op), number_type(step.wide)), step.op,
                step.outcomes, step.wide, step.result);
        for (int k = 0; k < FORMULA_OPERANDS; k++) {
            fputs(",\n            ", source);
            write_operand(source, p, word, k, words);
        }
        fputs("));\n", source);
    }
}

CUDA_VARIANT(program_cuda) {
    const program *p = static_cast<const program *>(call->params);
    char words_type[48];
    snprintf(words_type, sizeof words_type, "struct { any_element words[%d]; }", p->length);
    const map_function function = {"ops/elementwise/element.h", words_type, write_statements,
                                   launch_general};
    gpu_map map = {&function, p->words, call->args[0].count, {}, {}};
    program_nest(p, call->args, &map.nest);
    for (int k = 0; k <= p->input_count; k++)
        map.operands[k] = map_operand_of(&call->args[k]);
    return map_launch(call, &map);
}
