/* Accumulating arguments: their constructors and partial results. */
#include "ops/lowering/accumulate.h"

#include "core/device_range.h"
#include "core/options.h"
#include "ops/operator/fold.h"
#include "scheduler/execute/own_copy.h"
#include "scheduler/graph/admit.h"

#include <cleave/accumulate.h>

#include <stdalign.h>

cleave_arg cleave_accumulate(cleave_view view, cleave_reduction op) {
    cleave_arg arg = cleave_shared(cleave_inout(view));
    arg.reduction = op != 0 ? (int)op : -1;
    return arg;
}

cleave_arg cleave_accumulate_any_order(cleave_view view, cleave_reduction op) {
    cleave_arg arg = cleave_accumulate(view, op);
    arg.mode = CLEAVE_COMMUTE;
    return arg;
}

uint64_t accumulate_identity(cleave_reduction op, const cleave_dtype *dtype) {
    accumulation a = {op, number_type_of(dtype)};
    any_element stored = {0};
    number_store(a.type, &stored, number_wide(a.type), accumulation_identity(a));
    return stored.u64;
}

/* The parameters of a user's kernel that starts its partial results first. They go on with an
 * accumulation for each argument, and then the kernel's own. */
typedef struct wrapped_kernel {
    cleave_kernel_function cpu, cuda;
    size_t own_params_at;
    accumulation arguments[];
} wrapped_kernel;

static cleave_status start_then_call(const cleave_call *call) {
    const wrapped_kernel *wrapped = call->params;
    for (int i = 0; i < call->arg_count; i++)
        if (wrapped->arguments[i].op != 0)
            CLEAVE_TRY(combine_start(call, i, wrapped->arguments[i]));
    cleave_call inner = *call;
    inner.params = wrapped->own_params_at ? (const char *)wrapped + wrapped->own_params_at : NULL;
    return device_is_gpu(current_task->device) ? wrapped->cuda(&inner) : wrapped->cpu(&inner);
}

static bool is_bitwise(int op) {
    return op == CLEAVE_AND || op == CLEAVE_OR || op == CLEAVE_XOR;
}

static cleave_status check_built_in(const cleave_arg *arg) {
    int op = arg->reduction;
    if ((op < CLEAVE_SUM || op > CLEAVE_MAX) && !is_bitwise(op))
        return FAIL(CLEAVE_ERR_INVALID,
                    "tasks can accumulate a sum, product, minimum or maximum, a bitwise and, or or "
                    "xor, or with the program's own operator");
    if (number_type_of(arg->view.dtype) >= (is_bitwise(op) ? NUMBER_FLOAT16 : NUMBER_NONE))
        return FAIL(CLEAVE_ERR_UNSUPPORTED, "cannot accumulate %s of array '%s'",
                    cleave_dtype_name(arg->view.dtype), cleave_name_of(arg->view));
    return CLEAVE_OK;
}

static int64_t bytes_of(const cleave_arg *arg) {
    return cleave_count(arg->view) * cleave_dtype_size(arg->view.dtype);
}

static cleave_status check_accumulator(const operation *op, const cleave_arg *arg,
                                       const defined_operator **own) {
    cleave_reduction value = (cleave_reduction)arg->reduction;
    *own = NULL;
    CLEAVE_TRY(is_defined_operator(value) ? operator_find(op, value, &arg->view, own)
                                          : check_built_in(arg));
    if (arg->flags & ARG_FOR_CHILDREN)
        return FAIL(CLEAVE_ERR_INVALID, "for children to accumulate, declare the view as inout");
    return CLEAVE_OK;
}

cleave_status accumulate_check(const operation *op, const cleave_arg *arg,
                               const defined_operator **own) {
    CLEAVE_TRY(check_accumulator(op, arg, own));
    if (bytes_of(arg) > operation_budget(op) / (*own ? 4 : 2))
        return FAIL(CLEAVE_ERR_MEMORY, "array '%s' and a partial result exceed the budget",
                    cleave_name_of(arg->view));
    operation_note(op, &arg->reduction, sizeof arg->reduction);
    return CLEAVE_OK;
}

/* For a built-in operator the task itself sets the identity. Any other needs a fill before it. */
static cleave_status create_partial(operation *op, const defined_operator *own,
                                    const cleave_task *t, int index, cleave_arg *partial) {
    const cleave_arg *target = &t->args[index];
    cleave_array_spec spec = CLEAVE_ARRAY(.name = "partial result", .dtype = target->view.dtype,
                                          .ndim = target->view.ndim, .layout.replicated = true);
    memcpy(spec.shape, target->view.shape, sizeof spec.shape);
    const device_set homes = task_home(op->runtime, t);
    const int home = target->device    ? arg_device(target)
                     : homes.count > 0 ? device_set_nth(homes, 0)
                                       : NO_HOME;
    if (own && range_has(runtime_scope(op->runtime), home) && spec.ndim > 0) {
        spec.layout = (cleave_layout){.parts = 1};
        spec.device_range = on_device(home);
    }
    *partial = (cleave_arg){.mode = own ? CLEAVE_INOUT : CLEAVE_OUT, .device = target->device};
    return operation_temporary(op, &spec, &partial->view);
}

static cleave_status submit_update(const operation *op, const defined_operator *own,
                                   const cleave_arg *target, cleave_view partial) {
    cleave_kernel kernel = operator_kernel(own, operator_update);
    if (bytes_of(target) == 0)
        return CLEAVE_OK;
    return operation_submit(
        op,
        CLEAVE_TASK(.kernel = &kernel, .home_range = on_device(cleave_home_device(target->view)),
                    .params = &own, .params_size = sizeof(void *),
                    CLEAVE_ARGS({target->view, own->commutes ? target->mode : CLEAVE_INOUT},
                                cleave_in(partial), cleave_scratch(2 * bytes_of(target)))));
}

cleave_status accumulate_combine(const operation *op, const cleave_arg *target,
                                 cleave_view partial) {
    const defined_operator *own;
    CLEAVE_TRY(check_accumulator(op, target, &own));
    if (own)
        return submit_update(op, own, target, partial);
    return combine_submit(op, target, &partial, 1);
}

static cleave_status submit_wrapped(operation *op, const submission *s, cleave_arg *args,
                                    wrapped_kernel *wrapped, size_t wrapped_size,
                                    fresh_total *fresh) {
    const cleave_task *t = &s->task;
    for (int i = 0; i < t->arg_count; i++) {
        args[i] = t->args[i];
        if (args[i].reduction == 0)
            continue;
        const defined_operator *own;
        CLEAVE_TRY(accumulate_check(op, &args[i], &own));
        if (!own)
            wrapped->arguments[i] = accumulation_of(&args[i]);
        CLEAVE_TRY(create_partial(op, own, t, i, &args[i]));
        if (own && !(fresh && fresh[i].is_only_tried))
            CLEAVE_TRY(operator_fill_with_identity(op, own, args[i].view));
    }
    cleave_kernel kernel;
    CLEAVE_TRY(options_read(&kernel, sizeof kernel, t->kernel, "cleave_kernel"));
    wrapped->cpu = kernel.cpu;
    wrapped->cuda = kernel.cuda;
    kernel.cpu = kernel.cpu ? start_then_call : NULL;
    kernel.cuda = kernel.cuda ? start_then_call : NULL;
    submission lowered = *s;
    lowered.task.kernel = &kernel;
    lowered.task.args = args;
    lowered.task.params = wrapped;
    lowered.task.params_size = wrapped_size;
    CLEAVE_TRY(dispatch_submit(op->runtime, &lowered, NULL));
    for (int i = 0; i < t->arg_count; i++) {
        if (fresh && (t->args[i].flags & ARG_OVERWRITES || fresh[i].is_deferred))
            CLEAVE_TRY(fresh_total_add(op, &fresh[i], &t->args[i], args[i].view));
        else if (t->args[i].reduction != 0)
            CLEAVE_TRY(accumulate_combine(op, &t->args[i], args[i].view));
    }
    return CLEAVE_OK;
}

cleave_status accumulate_submit(operation *op, const submission *s, fresh_total *fresh) {
    const cleave_task *t = &s->task;
    size_t head = (size_t)round_up(
        (int64_t)(sizeof(wrapped_kernel) + (size_t)t->arg_count * sizeof(accumulation)),
        alignof(max_align_t));
    cleave_arg *args = malloc((size_t)t->arg_count * sizeof *args);
    wrapped_kernel *wrapped = calloc(1, head + t->params_size);
    if (wrapped && t->params_size > 0) {
        wrapped->own_params_at = head;
        memcpy((char *)wrapped + head, t->params, t->params_size);
    }
    cleave_status status = args && wrapped
                               ? submit_wrapped(op, s, args, wrapped, head + t->params_size, fresh)
                               : out_of_memory();
    free(args);
    free(wrapped);
    return status;
}

/* NCCL has only the first four operators. Its minimum and maximum say nothing about NaN, so floats
 * take the ordinary way for those. */
bool accumulate_wants_all_reduce(cleave_runtime *rt, const cleave_arg *arg, device_set homes) {
    const int devices = rt->machine.own.range.count;
    if (arg->reduction == 0 || arg->mode != CLEAVE_COMMUTE || arg->index || devices < 2 ||
        runtime_scope(rt).count != devices ||
        rt->machine.own.of_kind[CLEAVE_DEVICE_CUDA] != devices || homes.count != devices ||
        cleave_count(arg->view) == 0 || arg->reduction > CLEAVE_MAX ||
        arg->flags & ARG_FOR_CHILDREN || check_built_in(arg) != CLEAVE_OK)
        return false;
    cleave_kind kind = cleave_dtype_kind(arg->view.dtype);
    bool is_integer = kind == CLEAVE_KIND_INT || kind == CLEAVE_KIND_UINT;
    bool is_arithmetic = arg->reduction == CLEAVE_SUM || arg->reduction == CLEAVE_PROD;
    if (cleave_dtype_size(arg->view.dtype) < 4 ||
        !(is_integer || (kind == CLEAVE_KIND_FLOAT && is_arithmetic)))
        return false;
    return runtime_can_collect(rt);
}

cleave_status device_totals_begin(operation *op, const cleave_arg *arg, device_totals *t) {
    t->target = *arg;
    const cleave_device_range scope = runtime_scope(op->runtime);
    for (int d = scope.first; d < scope.first + scope.count; d++) {
        cleave_array_spec spec = CLEAVE_ARRAY(.name = "device total", .dtype = arg->view.dtype,
                                              .ndim = arg->view.ndim, .device_range = on_device(d));
        memcpy(spec.shape, arg->view.shape, sizeof spec.shape);
        CLEAVE_TRY(operation_temporary(op, &spec, &t->totals[device_slot(d)]));
        CLEAVE_TRY(combine_submit_start(op, t->totals[device_slot(d)], d, accumulation_of(arg)));
    }
    return CLEAVE_OK;
}

static cleave_status all_reduce(const cleave_call *call) {
    machine *m = &call->runtime->machine;
    return m->gpu->ops->all_reduce(m, call->args, ((const accumulation *)call->params)->op);
}

/* Whatever way NCCL takes, all totals but one go to be combined, and as many come back. */
static void count_all_reduce(task *t) {
    own_copy_count(t, 0, MOVE_AMONG_PEERS, NULL, NULL,
                   task_argument_bytes(t, 0) * 2 * (t->arg_count - 1));
}

cleave_status device_totals_end(const operation *op, const device_totals *t) {
    static const cleave_kernel kernel = CLEAVE_KERNEL(.name = "all-reduce", .cuda = all_reduce);
    accumulation a = accumulation_of(&t->target);
    cleave_arg args[CLEAVE_MAX_DEVICES];
    const cleave_device_range scope = runtime_scope(op->runtime);
    const int count = scope.count;
    for (int d = scope.first; d < scope.first + count; d++)
        args[d - scope.first] = cleave_on(d, cleave_inout(t->totals[device_slot(d)]));
    CLEAVE_TRY(dispatch_submit(
        op->runtime,
        &(submission){.traits.is_collective = true,
                      .hooks.called = count_all_reduce,
                      .task = CLEAVE_TASK(.kernel = &kernel, .args = args, .arg_count = count,
                                          .group = op->group, CLEAVE_PARAMS(a))},
        NULL));
    const int home = cleave_home_device(t->target.view);
    return accumulate_combine(op, &t->target,
                              t->totals[device_slot(range_has(scope, home) ? home : scope.first)]);
}
