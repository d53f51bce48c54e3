/* The public elementwise functions: each resolves a formula, finds its output and maps it. */
#include "ops/elementwise/elementwise.h"

#include "core/shape.h"
#include "core/view.h"
#include "ops/base/scalar.h"
#include "ops/base/tiling.h"
#include "ops/copy/copy.h"
#include "ops/elementwise/promote.h"

#include <cleave/copy.h>
#include <cleave/elementwise.h>

static bool is_new(const cleave_view *out) {
    return !out->array && out->status == CLEAVE_OK;
}

/* Widens the spec's shape to what it and `in` broadcast to. */
static cleave_status broadcast_with(cleave_array_spec *spec, const cleave_view *in) {
    int64_t shape[CLEAVE_MAX_DIMS];
    int ndim = spec->ndim > in->ndim ? spec->ndim : in->ndim;
    for (int back = 1; back <= ndim; back++) {
        int64_t ours = back <= spec->ndim ? spec->shape[spec->ndim - back] : 1;
        int64_t theirs = back <= in->ndim ? in->shape[in->ndim - back] : 1;
        if (ours != theirs && ours != 1 && theirs != 1)
            return FAIL(CLEAVE_ERR_INVALID, "shape %s of array '%s' does not broadcast with %s",
                        shape_format(in->ndim, in->shape).text, cleave_name_of(*in),
                        shape_format(spec->ndim, spec->shape).text);
        shape[ndim - back] = ours == 1 ? theirs : ours;
    }
    spec->ndim = ndim;
    memcpy(spec->shape, shape, (size_t)ndim * sizeof *shape);
    return CLEAVE_OK;
}

/* A new output is split like the first input of its shape that has homes, which then stays put. */
static cleave_status create_output(operation *op, cleave_view *out, const mapping *m,
                                   const cleave_dtype *dtype) {
    cleave_array_spec spec = CLEAVE_ARRAY(.dtype = dtype);
    const cleave_view *like = NULL;
    for (int i = 0; i < m->input_count; i++)
        CLEAVE_TRY(broadcast_with(&spec, &m->inputs[i]));
    for (const cleave_view *in = m->inputs; in < m->inputs + m->input_count; in++)
        if (shape_equal(in->ndim, in->shape, spec.ndim, spec.shape) && !view_has_repeats(in) &&
            (!like || !cleave_home(*like)))
            like = in;
    return operation_output(op, out, &spec, like);
}

static cleave_status check_output(const cleave_view *out, const char *name, number_type result) {
    CLEAVE_TRY(view_check(out));
    number_type type = number_type_of(out->dtype);
    if (type == NUMBER_NONE || !can_receive(type, result))
        return FAIL(CLEAVE_ERR_INVALID, "%s gives %s, which %s of output '%s' cannot receive", name,
                    cleave_dtype_name(number_dtype(result)), cleave_dtype_name(out->dtype),
                    cleave_name_of(*out));
    return CLEAVE_OK;
}

static cleave_status submit_formula(operation *op, cleave_view *out, mapping *m, formula *f) {
    if (is_new(out))
        CLEAVE_TRY(create_output(op, out, m, number_dtype(f->result)));
    m->out = *out;
    f->out = number_type_of(out->dtype);
    return operation_map(op, m);
}

cleave_status elementwise(const cleave_kernel *kernel, formula f, cleave_view *out,
                          const cleave_view *operands, int count, const cleave_options *options) {
    if (!out)
        return FAIL(CLEAVE_ERR_INVALID, "the output is NULL");
    CLEAVE_TRY(formula_resolve(&f, kernel->name, operands, count));
    mapping m = {.kernel = kernel, CLEAVE_PARAMS(f)};
    cleave_view arrays[FORMULA_OPERANDS + 1];
    for (int k = 0; k < count; k++)
        if (!view_is_scalar(&operands[k]))
            m.inputs[m.input_count++] = operands[k];
    int array_count = m.input_count;
    memcpy(arrays, m.inputs, sizeof m.inputs);
    if (!is_new(out)) {
        CLEAVE_TRY(check_output(out, kernel->name, f.result));
        arrays[array_count++] = *out;
    }
    if (array_count == 0)
        return FAIL(CLEAVE_ERR_INVALID, "%s of scalars alone needs an existing output",
                    kernel->name);
    operation op;
    CLEAVE_TRY(operation_begin(&op, arrays, array_count, options));
    for (int k = 0; k < count; k++)
        if (view_is_scalar(&operands[k]))
            operation_note(&op, operands[k].strides, sizeof(number));
    return operation_end(&op, submit_formula(&op, out, &m, &f));
}

#define UNARY(function, code)                                                                      \
    cleave_status cleave_##function(cleave_view *out, cleave_view in,                              \
                                    const cleave_options *options) {                               \
        static const cleave_kernel kernel = FORMULA_KERNEL(function);                              \
        return elementwise(&kernel, (formula){.op = (code)}, out, &in, 1, options);                \
    }

#define BINARY(function, ...)                                                                      \
    cleave_status cleave_##function(cleave_view *out, cleave_view a, cleave_view b,                \
                                    const cleave_options *options) {                               \
        static const cleave_kernel kernel = FORMULA_KERNEL(function);                              \
        return elementwise(&kernel, (formula){__VA_ARGS__}, out, (cleave_view[]){a, b}, 2,         \
                           options);                                                               \
    }

UNARY(negative, OP_NEGATIVE)
UNARY(abs, OP_ABS)
UNARY(sqrt, OP_SQRT)
BINARY(add, OP_ADD)
BINARY(subtract, OP_SUBTRACT)
BINARY(multiply, OP_MULTIPLY)
BINARY(divide, OP_DIVIDE)
BINARY(floor_divide, OP_FLOOR_DIVIDE)
BINARY(remainder, OP_REMAINDER)
BINARY(minimum, OP_MINIMUM)
BINARY(maximum, OP_MAXIMUM)
BINARY(equal, OP_COMPARE, IS_EQUAL)
BINARY(not_equal, OP_COMPARE, IS_LESS | IS_GREATER | IS_UNORDERED)
BINARY(less, OP_COMPARE, IS_LESS)
BINARY(less_equal, OP_COMPARE, IS_LESS | IS_EQUAL)
BINARY(greater, OP_COMPARE, IS_GREATER)
BINARY(greater_equal, OP_COMPARE, IS_GREATER | IS_EQUAL)
BINARY(bitwise_and, OP_AND)
BINARY(bitwise_or, OP_OR)
BINARY(bitwise_xor, OP_XOR)

cleave_status cleave_invert(cleave_view *out, cleave_view in, const cleave_options *options) {
    static const cleave_kernel kernel = FORMULA_KERNEL(invert);
    number_type type;
    CLEAVE_TRY(operand_type(&in, kernel.name, &type));
    cleave_view all_bits = type == NUMBER_BOOL ? cleave_bool(true)
                           : number_kind(type) == CLEAVE_KIND_UINT
                               ? cleave_uint(UINT64_MAX >> (64 - 8 * number_size(type)))
                               : cleave_int(-1);
    return elementwise(&kernel, (formula){.op = OP_XOR}, out, (cleave_view[]){in, all_bits}, 2,
                       options);
}

cleave_status cleave_where(cleave_view *out, cleave_view condition, cleave_view a, cleave_view b,
                           const cleave_options *options) {
    static const cleave_kernel kernel = FORMULA_KERNEL(where);
    return elementwise(&kernel, (formula){.op = OP_WHERE}, out, (cleave_view[]){a, b, condition}, 3,
                       options);
}

cleave_status cleave_cast(cleave_view *out, cleave_view in, const cleave_dtype *dtype,
                          const cleave_options *options) {
    static const cleave_kernel kernel = FORMULA_KERNEL(cast);
    if (!out || (is_new(out) && !dtype))
        return FAIL(CLEAVE_ERR_INVALID, "a cast needs an output, and a dtype if that is new");
    if (!view_is_scalar(&in))
        CLEAVE_TRY(view_check(&in));
    if (!is_new(out)) {
        CLEAVE_TRY(view_check(out));
        if (dtype && !cleave_dtype_equal(dtype, out->dtype))
            return FAIL(CLEAVE_ERR_INVALID, "output '%s' is %s, but the cast is to %s",
                        cleave_name_of(*out), cleave_dtype_name(out->dtype),
                        cleave_dtype_name(dtype));
        dtype = out->dtype;
    }
    if (!view_is_scalar(&in) && cleave_dtype_equal(in.dtype, dtype))
        return is_new(out) ? cleave_copy(out, in, options) : cleave_assign(*out, in, options);
    formula f = {.op = OP_COPY, .result = number_type_of(dtype)};
    if (f.result == NUMBER_NONE)
        return FAIL(CLEAVE_ERR_INVALID, "%s cannot be cast to %s", cleave_dtype_name(in.dtype),
                    cleave_dtype_name(dtype));
    return elementwise(&kernel, f, out, &in, 1, options);
}
