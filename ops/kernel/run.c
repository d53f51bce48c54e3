/* Runs the CPU variant of a kernel that kernel.h has defined, and checks its indices. */
#include "core/error.h"
#include "core/shape.h"
#include "ops/kernel/operands.h"
#include "ops/kernel/streamed.h"
#include "scheduler/graph/runtime.h"

#include <inttypes.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

/* Outside check mode, for each argument at one point. A point may be a long loop. */
#define MOST_CHECKS 64

/* Elements of any size that many apart lie alike in their cache lines. */
#define ALIGNED_POINTS CACHE_LINE
#define LONG_ROW 4096

typedef struct run run;

typedef struct bounds {
    cleave_bounds_ head;
    run *run;
    int index;
} bounds;

struct run {
    const cleave_call *call;
    const cleave_signature_ *signature;
    cleave_operand_ operands[CLEAVE_MOST_ARGUMENTS_];
    bounds bounds[CLEAVE_MOST_ARGUMENTS_];
    const void *values;
    int64_t point[3];     /* the indices of the one that run_singly is at */
    void *spare;          /* stands in for an element that is out of bounds */
    cleave_status status; /* the first bad access */
};

static cleave_status refuse_indices(const run *r, int index, int count, const int64_t *at) {
    const cleave_buffer *b = &r->call->args[index];
    const cleave_window *w = &r->call->windows[index];
    if (count != b->ndim)
        return signature_refuse(r->signature, index, CLEAVE_ERR_INDEX,
                                "the view has shape %s, but the kernel gave %d %s",
                                shape_format(b->ndim, w->shape).text, count,
                                count == 1 ? "index" : "indices");
    int64_t last[CLEAVE_MOST_AXES_];
    for (int d = 0; d < count; d++)
        last[d] = w->begin[d] + b->shape[d] - 1;
    return signature_refuse(r->signature, index, CLEAVE_ERR_INDEX,
                            "index %s is outside the cells that this task has, %s to %s of shape "
                            "%s; does it need a halo, or .whole = true?",
                            shape_format(count, at).text, shape_format(count, w->begin).text,
                            shape_format(count, last).text, shape_format(count, w->shape).text);
}

static bool strays(const run *r, int index, int count, const int64_t *at) {
    return r->signature->parameters[index].role == CLEAVE_ROLE_STREAMED_ &&
           (count != r->signature->dims || memcmp(at, r->point, (size_t)count * sizeof *at) != 0);
}

static cleave_status refuse_straying(const run *r, int index, int count, const int64_t *at) {
    return signature_refuse(
        r->signature, index, CLEAVE_ERR_INDEX,
        "it is streamed, so point %s may not touch element %s; declare it as out",
        shape_format(r->signature->dims, r->point).text, shape_format(count, at).text);
}

static void allow_checks(run *r, int64_t most) {
    for (int i = 0; r->signature->parameters[i].name; i++) {
        r->bounds[i] = (bounds){{most}, r, i};
        r->operands[i].bounds = most > 0 ? &r->bounds[i].head : NULL;
    }
}

void *cleave_kernel_checked_(cleave_bounds_ *head, int count, int64_t i, int64_t j, int64_t k,
                             int64_t l) {
    const bounds *of = CONTAINER_OF(head, bounds, head);
    run *r = of->run;
    const cleave_buffer *b = &r->call->args[of->index];
    const cleave_window *w = &r->call->windows[of->index];
    const int64_t at[CLEAVE_MOST_AXES_] = {i, j, k, l};
    bool is_valid = count == b->ndim || (count == 0 && shape_count(b->ndim, w->shape) == 1);
    char *address = b->data;
    for (int d = 0; is_valid && d < b->ndim; d++) {
        is_valid = at[d] >= w->begin[d] && at[d] < w->begin[d] + b->shape[d];
        if (is_valid)
            address += (at[d] - w->begin[d]) * b->strides[d];
    }
    head->checks_left--;
    if (is_valid && !strays(r, of->index, count, at))
        return address;
    if (r->status == CLEAVE_OK)
        r->status = is_valid ? refuse_straying(r, of->index, count, at)
                             : refuse_indices(r, of->index, count, at);
    allow_checks(r, INT64_MAX); /* the point has to end without doing harm */
    return r->spare;
}

static cleave_loop_ fastest(const run *r, const cleave_loops_ *loops) {
    if (!operands_have_unit_strides(r->call, r->signature))
        return loops->general;
    if (!operands_are_apart(r->call, r->signature))
        return loops->unit;
#ifdef __x86_64__
    if (loops->avx512 && __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512bw"))
        return loops->avx512;
    if (loops->avx2 && __builtin_cpu_supports("avx2"))
        return loops->avx2;
#endif
    return loops->native ? loops->native : loops->unit;
}

static bool has_streamed(const cleave_signature_ *s) {
    for (const cleave_parameter_ *p = s->parameters; p->name; p++)
        if (p->role == CLEAVE_ROLE_STREAMED_)
            return true;
    return false;
}

static void run_singly(run *r, cleave_loop_ loop, const cleave_box_ *box) {
    for (int64_t i = box->begin[0]; i < box->end[0]; i++)
        for (int64_t j = box->begin[1]; j < box->end[1]; j++)
            for (int64_t k = box->begin[2]; k < box->end[2]; k++) {
                const cleave_box_ one = {{i, j, k}, {i + 1, j + 1, k + 1}};
                memcpy(r->point, one.begin + 3 - r->signature->dims,
                       (size_t)r->signature->dims * sizeof *r->point);
                loop(r->operands, r->values, &one, CLEAVE_ORIGINS_OF_(r->operands));
            }
}

static bool has_table(const run *r) {
    for (int i = 0; r->signature->parameters[i].name; i++)
        if (parameter_reduces(&r->signature->parameters[i]) && r->operands[i].count > 1)
            return true;
    return false;
}

/* The largest box that starts at point number `from` and ends by `to`, in the order of the loops.
 * Returns its number of points. A long row that is entered late gets its alignment back. */
static int64_t next_box(const cleave_box_ *all, int64_t from, int64_t to, cleave_box_ *box) {
    int64_t count = 1, rest = from;
    bool is_full = true;
    for (int d = 2; d >= 0; d--) {
        const int64_t length = all->end[d] - all->begin[d], at = rest % length;
        int64_t taken = is_full ? min64(length - at, (to - from) / count) : 1;
        if (d == 2 && at > 0 && at < ALIGNED_POINTS && taken > LONG_ROW)
            taken = ALIGNED_POINTS - at;
        box->begin[d] = all->begin[d] + at;
        box->end[d] = box->begin[d] + taken;
        is_full &= taken == length;
        count *= taken;
        rest /= length;
    }
    return count;
}

static void check_point(run *r, const cleave_loops_ *loops, const cleave_box_ *all,
                        int64_t number) {
    cleave_box_ one;
    next_box(all, number, number + 1, &one);
    allow_checks(r, r->call->runtime->checks ? INT64_MAX : MOST_CHECKS);
    if (r->status == CLEAVE_OK)
        run_singly(r, loops->general, &one);
}

static void run_range(run *r, const cleave_loops_ *loops, const cleave_box_ *all, int64_t from,
                      int64_t to) {
    const bool checks = r->call->runtime->checks;
    const bool streams = !checks && streamed_is_worthwhile(r->call, r->signature);
    const cleave_loop_ loop = checks ? loops->general : fastest(r, loops);
    allow_checks(r, checks ? INT64_MAX : 0);
    while (from < to && r->status == CLEAVE_OK) {
        cleave_box_ box;
        from += next_box(all, from, to, &box);
        if (streams)
            streamed_run(r->signature, loop, r->operands, r->values, &box);
        else if (checks && has_streamed(r->signature))
            run_singly(r, loop, &box);
        else
            loop(r->operands, r->values, &box, CLEAVE_ORIGINS_OF_(r->operands));
    }
}

/* The first point and the last have their indices checked, which finds most missing halos and wrong
 * dimensions. They go before the others can do harm, unless the last must wait its turn so that an
 * array's terms add up as in a serial loop. */
static cleave_status run_points(run *r, const cleave_loops_ *loops, const cleave_box_ *all) {
    int64_t last = 1;
    for (int d = 0; d < 3; d++)
        last *= all->end[d] - all->begin[d];
    last--;
    const bool keeps_order = has_table(r);
    check_point(r, loops, all, 0);
    if (last > 0 && !keeps_order)
        check_point(r, loops, all, last);
    run_range(r, loops, all, 1, last);
    if (last > 0 && keeps_order)
        check_point(r, loops, all, last);
    return r->status;
}

cleave_status cleave_kernel_run_(const cleave_call *call, const cleave_signature_ *signature,
                                 const cleave_loops_ *loops) {
    /* The struct of a kernel without values still has a byte. */
    run r = {call, signature, .values = signature->values_size > 0 ? call->params : ""};
    cleave_box_ box;
    CLEAVE_TRY(operands_of_call(call, signature, r.operands, &box));
    if (box_is_empty(&box))
        return CLEAVE_OK;
    int64_t largest = 0;
    for (int i = 0; signature->parameters[i].name; i++)
        largest = max64(largest, signature->parameters[i].item_size);
    alignas(CACHE_LINE) char small[CACHE_LINE] = {0};
    r.spare = largest > CACHE_LINE ? calloc(1, (size_t)largest) : small;
    cleave_status status = r.spare ? run_points(&r, loops, &box) : out_of_memory();
    if (r.spare != small)
        free(r.spare);
    return status;
}
