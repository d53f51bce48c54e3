/* The launcher of a kernel that kernel.h has defined: checks the views, and makes one launch. */
#include "core/host_time.h"
#include "core/options.h"
#include "core/shape.h"
#include "core/view.h"
#include "ops/base/operation.h"
#include "ops/kernel/signature.h"
#include "ops/kernel/sweep.h"
#include "ops/lowering/cut.h"
#include "runtime/group.h"

#include <cleave/kernel.h>

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* The views, then perhaps a leader and scratch memory. */
#define MOST_TASK_ARGUMENTS (CLEAVE_MOST_ARGUMENTS_ + 2)

typedef struct request {
    const cleave_signature_ *signature;
    const cleave_given_ *given;
    int count, leader;
    bool any_order;
    cleave_view stand_in; /* for a leader that has points but no elements */
    cleave_arg args[MOST_TASK_ARGUMENTS];
    argument_cut cuts[CLEAVE_MOST_ARGUMENTS_];
} request;

static const cleave_parameter_ *parameter(const request *r, int i) {
    return &r->signature->parameters[i];
}

static cleave_arg task_argument(const request *r, int i) {
    const cleave_parameter_ *p = parameter(r, i);
    const cleave_view *view = r->given[i].view;
    if (parameter_reduces(p))
        return r->any_order ? cleave_accumulate_any_order(*view, parameter_reduction(p))
                            : cleave_accumulate(*view, parameter_reduction(p));
    if (p->role == CLEAVE_ROLE_OVER_)
        return cleave_over(*view);
    cleave_mode mode = p->role == CLEAVE_ROLE_IN_      ? CLEAVE_IN
                       : p->role == CLEAVE_ROLE_INOUT_ ? CLEAVE_INOUT
                                                       : CLEAVE_OUT;
    return cleave_cut_as((cleave_arg){.view = *view, .mode = mode}, r->given[i].options);
}

static cleave_status read_argument(request *r, int i) {
    const cleave_view *view = r->given[i].view;
    const bool reduces = parameter_reduces(parameter(r, i));
    r->args[i] = task_argument(r, i);
    cleave_status status = view_check(view);
    if (status == CLEAVE_OK)
        status = cut_read(&r->args[i], &r->cuts[i]);
    if (status != CLEAVE_OK)
        return signature_refuse(r->signature, i, status, "%s", cleave_error_message());
    if (cleave_runtime_of(*view) != cleave_runtime_of(*r->given[0].view))
        return signature_refuse(r->signature, i, CLEAVE_ERR_INVALID,
                                "it belongs to another runtime than '%s'", parameter(r, 0)->name);
    if (r->cuts[i].rule.kind == CUT_WHOLE && r->args[i].mode == CLEAVE_OUT)
        return signature_refuse(r->signature, i, CLEAVE_ERR_INVALID,
                                "each task would discard what the others wrote; declare a whole "
                                "view as inout, or as a reduction");
    cleave_total total;
    CLEAVE_TRY(
        options_read(&total, sizeof total, reduces ? r->given[i].options : NULL, "cleave_total"));
    if (reduces && !total.accumulate)
        r->args[i].flags |= ARG_OVERWRITES;
    return signature_check_type(r->signature, i, view->dtype, view->ndim);
}

/* By the rule of cleave_launch. */
static cleave_status find_leader(request *r) {
    int best = 0;
    for (int i = 0; i < r->count; i++) {
        int role = parameter(r, i)->role;
        int claim = role == CLEAVE_ROLE_OVER_ ? 3 : role == CLEAVE_ROLE_IN_ ? 1 : 2;
        if (claim > best && cut_can_lead(&r->cuts[i])) {
            best = claim;
            r->leader = i;
        }
    }
    if (best > 0)
        return CLEAVE_OK;
    return FAIL(CLEAVE_ERR_INVALID, "no argument gives its index space; add over()");
}

/* A launch checks only the axes that it cuts, and a kernel goes along all of its index space. */
static cleave_status check_shape(const request *r, int i) {
    const cleave_view *view = r->given[i].view, *leader = r->given[r->leader].view;
    const argument_cut *cut = &r->cuts[i];
    int dims = r->signature->dims;
    if (cut->rule.kind != CUT_BOXES && i != r->leader)
        return CLEAVE_OK;
    bool fits = view->ndim >= dims;
    for (int d = 0; fits && d < dims; d++)
        fits = i == r->leader || cut_length_fits(cut, d, leader->shape[d]);
    if (fits)
        return CLEAVE_OK;
    if (i == r->leader)
        return signature_refuse(r->signature, i, CLEAVE_ERR_INVALID,
                                "its shape %s has too few axes for the kernel's %d indices",
                                shape_format(view->ndim, view->shape).text, dims);
    return signature_refuse(r->signature, i, CLEAVE_ERR_INVALID,
                            "its shape %s does not match the index space %s, which is that of "
                            "'%s'; to pass all of it, say .whole = true",
                            shape_format(view->ndim, view->shape).text,
                            shape_format(dims, leader->shape).text, parameter(r, r->leader)->name);
}

/* A launch allows the same view twice. */
static cleave_status check_apart(const request *r, int total) {
    for (int i = 0; i < r->count; i++)
        if (i != total && parameter(r, i)->role != CLEAVE_ROLE_OVER_ &&
            views_overlap(r->given[i].view, r->given[total].view))
            return signature_refuse(r->signature, total, CLEAVE_ERR_INVALID,
                                    "a reduction may not overlap argument '%s'",
                                    parameter(r, i)->name);
    return CLEAVE_OK;
}

static cleave_status read_request(request *r) {
    for (int i = 0; i < r->count; i++)
        CLEAVE_TRY(read_argument(r, i));
    CLEAVE_TRY(find_leader(r));
    CLEAVE_TRY(check_shape(r, r->leader));
    for (int i = 0; i < r->count; i++)
        CLEAVE_TRY(parameter_reduces(parameter(r, i)) ? check_apart(r, i) : check_shape(r, i));
    return CLEAVE_OK;
}

/* The leader without the axes that follow the index space, which must not be cut. */
static cleave_view index_space(request *r) {
    cleave_view space = *r->given[r->leader].view;
    const int dims = r->signature->dims;
    if (shape_count(space.ndim - dims, space.shape + dims) == 0) {
        cleave_array_spec spec = CLEAVE_ARRAY(.dtype = CLEAVE_BOOL, .ndim = dims);
        memcpy(spec.shape, space.shape, (size_t)dims * sizeof *spec.shape);
        return r->stand_in = cleave_new_array(cleave_runtime_of(space), &spec);
    }
    while (space.ndim > dims)
        space = cleave_at(space, -1, 0);
    return space;
}

/* Adds what the task needs beyond the views, and returns the number of its arguments. */
static int complete_arguments(request *r) {
    const cleave_view *leader = r->given[r->leader].view;
    int count = r->count, scalars = 0;
    if (leader->ndim > r->signature->dims) {
        r->args[count++] = cleave_over(index_space(r));
        if (parameter(r, r->leader)->role == CLEAVE_ROLE_OVER_)
            r->args[r->leader].flags |= ARG_FOLLOWS;
    }
    for (int i = 0; i < r->count; i++)
        scalars += parameter_reduces(parameter(r, i)) && cleave_count(r->args[i].view) == 1;
    if (scalars > 0 && cleave_device_count_of_kind(cleave_runtime_of(*leader), CLEAVE_DEVICE_CUDA))
        r->args[count++] = cleave_scratch(
            sweep_scratch_bytes(scalars, shape_count(r->signature->dims, leader->shape)));
    return count;
}

/* Names the kernel in the message, and the argument where cleave_launch has numbered one. */
static cleave_status explain(const request *r, cleave_status status) {
    static const char word[] = "argument ";
    const char *message = cleave_error_message(), *name = r->signature->name;
    if (strncmp(message, word, strlen(word)) == 0 &&
        isdigit((unsigned char)message[strlen(word)])) {
        char *rest;
        long i = strtol(message + strlen(word), &rest, 10);
        if (i < r->count)
            return cleave_fail(status, "kernel '%s': argument '%s'%s", name,
                               parameter(r, (int)i)->name, rest);
    }
    if (strncmp(message, "task '", strlen("task '")) == 0) /* which has the kernel's name */
        return status;
    return cleave_fail(status, "kernel '%s': %s", name, message);
}

static cleave_status launch_request(request *r, const cleave_kernel *kernel, const void *values,
                                    const cleave_options *given_options) {
    CLEAVE_TRY(signature_check_version(r->signature));
    r->count = signature_view_count(r->signature);
    cleave_options options;
    CLEAVE_TRY(options_read(&options, sizeof options, given_options, "cleave_options"));
    CLEAVE_TRY(keywords_check(&options, 0));
    r->any_order = options.any_order || group_allows_any_order(options.group);
    CLEAVE_TRY(read_request(r));
    int count = complete_arguments(r);
    size_t values_size = r->signature->values_size;
    cleave_task t =
        CLEAVE_TASK(.kernel = kernel, .args = r->args, .arg_count = count,
                    .params = values_size > 0 ? values : NULL, .params_size = values_size,
                    .priority = options.priority, .stream = options.stream, .group = options.group,
                    .after = options.after, .after_count = options.after_count);
    cleave_status status = cleave_launch(cleave_runtime_of(*r->given[0].view), &t, options.done);
    if (r->stand_in.array)
        (void)cleave_array_destroy(r->stand_in);
    return status;
}

cleave_status cleave_kernel_launch_(const cleave_signature_ *signature, const cleave_kernel *kernel,
                                    const cleave_given_ *given, const void *values,
                                    const cleave_options *options) {
    COUNT_HOST_TIME();
    request r = {signature, given};
    cleave_status status = launch_request(&r, kernel, values, options);
    return status == CLEAVE_OK ? status : explain(&r, status);
}
