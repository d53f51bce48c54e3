/* The CPU works through blocks that fit its first cache. An operand that is dense and of the wide
 * type is used where it lies; any other is gathered and converted on its way in or out. */
#include "ops/elementwise/formula.h"

/* Consecutive elements of each operand. The output may be one of the inputs. */
typedef struct run {
    char *out;
    const char *in[FORMULA_OPERANDS];
    int64_t count;
    unsigned outcomes;
} run;

ELEMENT_FUNCTION void run_as(opcode op, number_type wide, run r) {
    const number_type made = made_type(op, wide);
    for (int64_t i = 0; i < r.count; i++)
        number_store(made, r.out + i * number_size(made), number_wide(made),
                     evaluate(op, r.outcomes, wide,
                              number_load(wide, r.in[FIRST] + i * number_size(wide)),
                              number_load(wide, r.in[SECOND] + i * number_size(wide)),
                              r.in[CONDITION][i] != 0));
}

typedef void (*run_function)(const run *r);

#define DEFINE_RUN(attributes, op, wide)                                                           \
    attributes static void op##_##wide(const run *r) {                                             \
        run_as(OP_##op, NUMBER_##wide, *r);                                                        \
    }
#define DEFINE_VECTOR_RUN(op, wide) DEFINE_RUN(WIDE_VECTORS, op, wide)
#define DEFINE_PLAIN_RUN(op, wide) DEFINE_RUN(, op, wide)

/* The pairs that type resolution can arrive at. */
/* clang-format off */
#define FOR_ANY(X, wide)                                                                           \
    X(NEGATIVE, wide) X(ABS, wide) X(ADD, wide) X(SUBTRACT, wide) X(MULTIPLY, wide)                \
    X(MINIMUM, wide) X(MAXIMUM, wide) X(COMPARE, wide) X(WHERE, wide)
#define FOR_INTEGERS(X, wide) FOR_ANY(X, wide) X(AND, wide) X(OR, wide) X(XOR, wide)
#define FOR_INEXACT(X, wide) FOR_ANY(X, wide) X(SQRT, wide) X(DIVIDE, wide)
#define SLOW_FOR_REALS(X, wide) X(FLOOR_DIVIDE, wide) X(REMAINDER, wide) X(POW, wide)

#define EACH_VECTOR_RUN(X)                                                                         \
    FOR_INTEGERS(X, INT64) FOR_INEXACT(X, FLOAT32) FOR_INEXACT(X, FLOAT64)                         \
    X(TIME_ADD, INT64) X(TIME_SUBTRACT, INT64) X(TIME_MAXIMUM, INT64) X(TIME_COMPARE, INT64)
#define EACH_PLAIN_RUN(X)                                                                          \
    FOR_INTEGERS(X, UINT64) FOR_INEXACT(X, COMPLEX64) FOR_INEXACT(X, COMPLEX128)                   \
    SLOW_FOR_REALS(X, INT64) SLOW_FOR_REALS(X, UINT64)                                             \
    SLOW_FOR_REALS(X, FLOAT32) SLOW_FOR_REALS(X, FLOAT64)                                          \
    X(POW, COMPLEX64) X(POW, COMPLEX128) X(COMPARE_SIGNED_TO_UNSIGNED, UINT64)                     \
    X(POW_OR_SQRT, FLOAT32) X(POW_OR_SQRT, FLOAT64)                                                \
    X(TIME_MULTIPLY, INT64) X(TIME_FLOOR_DIVIDE, INT64)                                            \
    X(TIME_DAYS_FROM_MONTHS, INT64) X(TIME_MONTHS_FROM_DAYS, INT64)
/* clang-format on */

EACH_VECTOR_RUN(DEFINE_VECTOR_RUN)
EACH_PLAIN_RUN(DEFINE_PLAIN_RUN)

#define TABLE_ENTRY(op, wide) [OP_##op][NUMBER_##wide] = op##_##wide,
static const run_function runs[OP_COUNT][NUMBER_NONE] = {EACH_VECTOR_RUN(TABLE_ENTRY)
                                                             EACH_PLAIN_RUN(TABLE_ENTRY)};

typedef struct workspace {
    block_storage operands[FORMULA_OPERANDS], spare[2];
    const cleave_call *call;
} workspace;

/* Consecutive elements of a block, somewhere on their way from the inputs to the output. */
typedef struct values {
    const void *data;
    number_type type;
} values;

static values convert(values from, number_type type, void *to, int64_t count) {
    if (from.type == type)
        return from;
    number_convert_run(type, to, from.type, from.data, count);
    return (values){to, type};
}

static values fetch(workspace *w, const loop_block *block, int k, number_type type) {
    const formula_operand *operand = &((const formula *)w->call->params)->operands[k];
    if (operand->arg == 0)
        return (values){&w->operands[k], operand->as};
    const cleave_buffer *in = &w->call->args[operand->arg];
    values found = {(const char *)in->data + block->offset[1 + k], operand->stored};
    if (!block_is_dense(block, 1 + k, in->item_size)) {
        void *room = found.type == type ? &w->operands[k] : &w->spare[0];
        block_gather(block, 1 + k, in->data, in->item_size, room);
        found.data = room;
    }
    return convert(found, type, &w->operands[k], block_count(block));
}

static void compute_block(const loop_block *block, void *context) {
    workspace *w = context;
    const formula *f = w->call->params;
    const cleave_buffer *out = &w->call->args[0];
    char *in_place =
        block_is_dense(block, 0, out->item_size) ? (char *)out->data + block->offset[0] : NULL;
    run r = {.count = block_count(block), .outcomes = f->outcomes};
    values v;
    if (f->op == OP_COPY) {
        v = fetch(w, block, FIRST, f->operands[FIRST].stored);
    } else {
        for (int k = 0; k < FORMULA_OPERANDS; k++)
            r.in[k] = fetch(w, block, k, f->operands[k].as).data;
        v.type = made_type(f->op, f->wide);
        bool is_final = v.type == f->result && v.type == f->out;
        v.data = r.out = is_final && in_place ? in_place : (char *)&w->spare[0];
        runs[f->op][f->wide](&r);
    }
    if (f->result != f->out)
        v = convert(v, f->result, &w->spare[1], r.count);
    void *spare = v.data == &w->spare[0] ? &w->spare[1] : &w->spare[0];
    v = convert(v, f->out, in_place ? in_place : spare, r.count);
    if (v.data != in_place)
        block_scatter(block, 0, out->data, out->item_size, v.data);
}

static void repeat_scalar(const formula_operand *operand, int64_t count, char *to) {
    int64_t size = number_size(operand->as);
    number_store(operand->as, to, number_wide(operand->as), operand->scalar);
    for (int64_t done = 1; done < count; done *= 2)
        memcpy(to + done * size, to, (size_t)(min64(done, count - done) * size));
}

cleave_status formula_cpu(const cleave_call *call) {
    const formula *f = call->params;
    workspace w;
    w.call = call;
    for (int k = 0; k < FORMULA_OPERANDS; k++)
        if (f->operands[k].arg == 0)
            repeat_scalar(&f->operands[k], min64(call->args[0].count, BLOCK_LENGTH),
                          (char *)&w.operands[k]);
    loop_nest nest;
    formula_nest(call, &nest);
    loop_each_block(&nest, BLOCK_LENGTH, compute_block, &w);
    return CLEAVE_OK;
}
