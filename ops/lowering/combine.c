/* Starts and combines partial results. Each step is an elementwise formula. */
#include "ops/lowering/combine.h"

#include "core/device_range.h"
#include "core/float_mode.h"
#include "ops/elementwise/program_cpu.h"
#include "ops/elementwise/program_gpu.h"
#include "scheduler/graph/task.h"

#include <string.h>

/* The most that one task combines, unless that is a single partial result. */
#define MOST_PARTIALS 16
#define MOST_BYTES (64 * KIB)

/* Shorter rows of a stack are combined element by element, which spares a formula for each. */
#define SHORTEST_FORMULA_ROW 32

static const opcode operators[] = {
    [CLEAVE_SUM] = OP_ADD,     [CLEAVE_PROD] = OP_MULTIPLY, [CLEAVE_MIN] = OP_MINIMUM,
    [CLEAVE_MAX] = OP_MAXIMUM, [CLEAVE_AND] = OP_AND,       [CLEAVE_OR] = OP_OR,
    [CLEAVE_XOR] = OP_XOR};

accumulation accumulation_of(const cleave_arg *arg) {
    return (accumulation){(cleave_reduction)arg->reduction, number_type_of(arg->view.dtype)};
}

/* Minus zero is the identity of a sum: adding plus zero would turn a minus zero into it. */
number accumulation_identity(accumulation a) {
    number n = number_zero();
    bool starts_high = a.op == CLEAVE_MIN;
    cleave_kind kind = number_kind(a.type);
    if (kind == CLEAVE_KIND_FLOAT || kind == CLEAVE_KIND_COMPLEX) {
        double extreme = starts_high ? (double)INFINITY : -(double)INFINITY;
        n.z.re = a.op == CLEAVE_SUM ? -0.0 : a.op == CLEAVE_PROD ? 1 : extreme;
        n.z.im = a.op == CLEAVE_PROD ? 0 : n.z.re;
        return number_convert(a.type, NUMBER_COMPLEX128, n);
    }
    uint64_t sign = kind == CLEAVE_KIND_INT ? (uint64_t)1 << (number_size(a.type) * 8 - 1) : 0;
    const uint64_t identities[CLEAVE_XOR + 1] = {
        [CLEAVE_PROD] = 1, [CLEAVE_MIN] = sign - 1, [CLEAVE_MAX] = sign, [CLEAVE_AND] = UINT64_MAX};
    n.u = identities[a.op];
    return number_convert(a.type, NUMBER_UINT64, n);
}

/* Sets argument `total` to op(first, partial), or to `first` if there is no partial. `first` is the
 * constant if there is one, and else the argument itself. It serves both variants. */
static cleave_status apply(const cleave_call *call, int total, accumulation a,
                           const number *constant, const cleave_buffer *partial) {
    formula f = {.op = OP_COPY, .wide = number_wide(a.type), .result = a.type, .out = a.type};
    cleave_buffer args[3];
    int inputs = 0;
    args[0] = call->args[total];
    if (constant) {
        f.operands[FIRST] = (formula_operand){0, a.type, f.wide, *constant};
    } else {
        args[++inputs] = args[0];
        f.operands[FIRST] = (formula_operand){inputs, a.type, f.wide};
    }
    if (partial) {
        f.op = operators[a.op];
        args[++inputs] = *partial;
        f.operands[SECOND] = (formula_operand){inputs, a.type, f.wide};
    }
    program p;
    program_of_formula(&p, &f, partial ? 2 : 1);
    cleave_call inner = *call;
    inner.args = args;
    inner.params = &p;
#ifdef CLEAVE_WITH_CUDA
    inner.stream = call->streams[total];
    if (device_is_gpu(current_task->device))
        return program_cuda(&inner);
#endif
    return program_cpu(&inner);
}

cleave_status combine_start(const cleave_call *call, int index, accumulation a) {
    const cleave_buffer *b = &call->args[index];
    number identity = accumulation_identity(a);
    /* Tables of counts can be large. */
    if (!device_is_gpu(current_task->device) && b->contiguous && b->count > 0 &&
        number_is_integer(a.type) && identity.u == 0) {
        memset(b->data, 0, (size_t)(b->count * b->item_size));
        return CLEAVE_OK;
    }
    return apply(call, index, a, &identity, NULL);
}

typedef struct combination {
    accumulation how;
    enum {
        FROM_TOTAL,
        FROM_IDENTITY,
        FROM_ZERO /* a sum of nothing is plus zero, which is not the identity */
    } start;
} combination;

static cleave_status apply_first(const cleave_call *call, const combination *c,
                                 const cleave_buffer *partial) {
    number start = c->start == FROM_IDENTITY ? accumulation_identity(c->how) : number_zero();
    return apply(call, 0, c->how, c->start == FROM_TOTAL ? NULL : &start, partial);
}

static cleave_status combine(const cleave_call *call) {
    USE_STANDARD_FLOAT_MODE(); /* its task counts as a part of the program's */
    const combination *c = call->params;
    CLEAVE_TRY(apply_first(call, c, call->arg_count > 1 ? &call->args[1] : NULL));
    for (int i = 2; i < call->arg_count; i++)
        CLEAVE_TRY(apply(call, 0, c->how, NULL, &call->args[i]));
    return CLEAVE_OK;
}

static const cleave_kernel combine_kernel =
    CLEAVE_KERNEL(.name = "combine", .cpu = combine, .cuda = combine);

cleave_status combine_submit_start(const operation *op, cleave_view view, int home,
                                   accumulation a) {
    combination c = {a, FROM_IDENTITY};
    return operation_submit(op,
                            CLEAVE_TASK(.kernel = &combine_kernel, .device_range = on_device(home),
                                        CLEAVE_PARAMS(c), CLEAVE_ARGS(cleave_out(view))));
}

/* Also gives the task's first argument. */
static combination combination_into(const cleave_arg *target, cleave_arg *total) {
    combination c = {accumulation_of(target), FROM_TOTAL};
    *total = (cleave_arg){target->view, target->mode};
    if (target->flags & ARG_OVERWRITES) {
        c.start = c.how.op == CLEAVE_SUM ? FROM_ZERO : FROM_IDENTITY;
        total->mode = CLEAVE_OUT;
    }
    return c;
}

cleave_status combine_submit(const operation *op, const cleave_arg *target,
                             const cleave_view *partials, int count) {
    cleave_arg args[1 + MOST_PARTIALS];
    const combination c = combination_into(target, &args[0]);
    for (int i = 0; i < count; i++)
        args[1 + i] = cleave_in(partials[i]);
    return operation_submit(
        op,
        CLEAVE_TASK(.kernel = &combine_kernel, .args = args, .arg_count = 1 + count,
                    .home_range = on_device(cleave_home_device(target->view)), CLEAVE_PARAMS(c)));
}

typedef struct stack_combination {
    combination combination;
    int64_t range_count;
    stack_range ranges[];
} stack_combination;

static void combine_elements(accumulation a, const cleave_buffer *total, const char *rows,
                             int64_t count) {
    const number_type wide = number_wide(a.type);
    const int64_t row_bytes = total->count * total->item_size;
    for (int64_t at = 0; at < row_bytes; at += total->item_size) {
        number n = number_load(a.type, (char *)total->data + at);
        for (int64_t i = 0; i < count; i++) {
            const number term = number_load(a.type, rows + i * row_bytes + at);
            n = number_convert(a.type, wide, evaluate(operators[a.op], 0, wide, n, term, false));
        }
        number_store(a.type, (char *)total->data + at, wide, n);
    }
}

static cleave_status combine_rows(const cleave_call *call, accumulation a, stack_range range) {
    const cleave_buffer *total = &call->args[0], *stack = &call->args[1];
    const int64_t row_bytes = total->count * total->item_size;
    char *rows = (char *)stack->data + range.first * row_bytes;
    if (total->contiguous && total->count < SHORTEST_FORMULA_ROW && a.type < NUMBER_COMPLEX64) {
        combine_elements(a, total, rows, range.count);
        return CLEAVE_OK;
    }
    cleave_buffer row = *total;
    row.contiguous = true;
    memcpy(row.strides, stack->strides + 1, (size_t)row.ndim * sizeof *row.strides);
    for (int64_t i = 0; i < range.count; i++) {
        row.data = rows + i * row_bytes;
        CLEAVE_TRY(apply(call, 0, a, NULL, &row));
    }
    return CLEAVE_OK;
}

static cleave_status combine_stack(const cleave_call *call) {
    USE_STANDARD_FLOAT_MODE();
    const stack_combination *c = call->params;
    if (c->combination.start != FROM_TOTAL)
        CLEAVE_TRY(apply_first(call, &c->combination, NULL));
    for (int64_t i = 0; i < c->range_count; i++)
        CLEAVE_TRY(combine_rows(call, c->combination.how, c->ranges[i]));
    return CLEAVE_OK;
}

cleave_status combine_submit_stack(const operation *op, const cleave_arg *target, cleave_view stack,
                                   const stack_range *ranges, int64_t count) {
    static const cleave_kernel kernel = CLEAVE_KERNEL(.name = "combine", .cpu = combine_stack);
    const size_t size = sizeof(stack_combination) + (size_t)count * sizeof *ranges;
    stack_combination *c = calloc(1, size);
    if (!c)
        return out_of_memory();
    cleave_arg total;
    c->combination = combination_into(target, &total);
    c->range_count = count;
    memcpy(c->ranges, ranges, (size_t)count * sizeof *ranges);
    cleave_status status = operation_submit(op, CLEAVE_TASK(.kernel = &kernel, .on_host = true,
                                                            .params = c, .params_size = size,
                                                            CLEAVE_ARGS(total, cleave_in(stack))));
    free(c);
    return status;
}

static cleave_status copy_into_stack(const cleave_call *call) {
    char *row = call->args[0].data;
    for (const cleave_buffer *b = call->args + 1; b < call->args + call->arg_count; b++) {
        memcpy(row, b->data, (size_t)(b->count * b->item_size));
        row += b->count * b->item_size;
    }
    return CLEAVE_OK;
}

cleave_status combine_submit_stacking(const operation *op, cleave_view stack,
                                      const cleave_view *partials) {
    static const cleave_kernel kernel =
        CLEAVE_KERNEL(.name = "collect partial results", .cpu = copy_into_stack);
    for (int64_t first = 0; first < stack.shape[0]; first += MOST_PARTIALS) {
        const int count = (int)min64(MOST_PARTIALS, stack.shape[0] - first);
        cleave_arg args[1 + MOST_PARTIALS];
        args[0] = cleave_out(cleave_rows(stack, first, first + count));
        for (int i = 0; i < count; i++)
            args[1 + i] = cleave_in(partials[first + i]);
        CLEAVE_TRY(operation_submit(op, CLEAVE_TASK(.kernel = &kernel, .on_host = true,
                                                    .args = args, .arg_count = 1 + count)));
    }
    return CLEAVE_OK;
}

static cleave_status submit_waiting(const operation *op, fresh_total *t, cleave_arg target) {
    if (t->is_written)
        target.flags &= ~(uint32_t)ARG_OVERWRITES;
    CLEAVE_TRY(combine_submit(op, &target, t->partials.items, (int)t->partials.count));
    t->partials.count = 0;
    t->is_written = true;
    return CLEAVE_OK;
}

cleave_status fresh_total_add(const operation *op, fresh_total *t, const cleave_arg *target,
                              cleave_view partial) {
    CLEAVE_TRY(VECTOR_PUSH(&t->partials, partial));
    int64_t each = round_up(cleave_count(partial) * cleave_dtype_size(partial.dtype), CACHE_LINE);
    bool has_room = t->partials.count < MOST_PARTIALS &&
                    (t->partials.count + 2) * each <= min64(MOST_BYTES, operation_task_bytes(op));
    return has_room || t->is_deferred ? CLEAVE_OK : submit_waiting(op, t, *target);
}

cleave_status fresh_total_end(const operation *op, fresh_total *t, const cleave_arg *target) {
    return t->is_written && t->partials.count == 0 ? CLEAVE_OK : submit_waiting(op, t, *target);
}
