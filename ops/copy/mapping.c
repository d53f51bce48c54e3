/* Submits a mapping's tiles, and brings home what was computed elsewhere. */
#include "ops/copy/mapping.h"

#include "ops/copy/copy_kernel.h"
#include "ranks/section.h"
#include "runtime/dispatch.h"
#include "scheduler/execute/own_copy.h"

#include <cleave/transfer.h>

static void count_copy(task *t) {
    own_copy_count(t, 1, MOVE_FOR_OPERATION, t->device, t->device, task_argument_bytes(t, 0));
}

static cleave_status submit_tile(const operation *op, const frame *tile, int home, void *context) {
    const mapping *m = context;
    cleave_arg args[tile->count];
    for (int i = 0; i < tile->count; i++)
        args[i] = i == 0 ? cleave_out(tile->views[i]) : cleave_in(tile->views[i]);
    return dispatch_submit(
        op->runtime,
        &(submission){.hooks.called = m->is_own_copy ? count_copy : NULL,
                      .task =
                          CLEAVE_TASK(.kernel = m->kernel, .args = args, .arg_count = tile->count,
                                      .params = m->params, .params_size = m->params_size,
                                      .home_range = on_device(home), .group = op->group)},
        NULL);
}

static cleave_status send_home(const operation *op, const frame *tile, int home, void *context) {
    (void)context;
    return home == NO_HOME ? CLEAVE_OK : cleave_prefetch(tile->views[0], home, WITHIN(op));
}

/* An output that the devices have no room for would only pass through its homes. */
cleave_status mapping_submit(const operation *op, mapping *m, int leader) {
    cleave_view *out = m->operands.views;
    CLEAVE_TRY(tile_frame_by_rank(op, &m->operands, leader,
                                  &(tile_access){m->kernel->name, CLEAVE_OUT}, submit_tile, m));
    int64_t bytes = cleave_count(*out) * cleave_dtype_size(out->dtype);
    if (leader == 0 || bytes / runtime_scope(op->runtime).count > operation_task_bytes(op))
        return CLEAVE_OK;
    return tile_frame_by_rank(op, &(frame){1, out}, 0, &(tile_access){"prefetch", CLEAVE_IN},
                              send_home, NULL);
}

static cleave_status copy_own_parts(const operation *op, const section *s, cleave_view from) {
    for (cleave_part part = {0}; section_next_part(s, &part);) {
        const cleave_arg args[] = {cleave_out(part.view),
                                   cleave_in(cleave_rows(from, part.begin[0], part.end[0]))};
        CLEAVE_TRY(dispatch_submit(
            op->runtime,
            &(submission){.hooks.called = count_copy,
                          .task = CLEAVE_TASK(.kernel = &copy_kernel, .args = args, .arg_count = 2,
                                              .on_host = true, .group = op->group)},
            NULL));
    }
    return CLEAVE_OK;
}

cleave_status mapping_copy_on_host(const operation *op, cleave_view to, cleave_view from) {
    const section_use uses[] = {{to, CLEAVE_OUT}, {from, CLEAVE_IN}};
    const section_plan plan = {"copy", op->group, &to, uses, COUNT_OF(uses), .is_on_host = true};
    section s;
    CLEAVE_TRY(section_begin(&s, op->runtime, &plan));
    return section_end(&s, copy_own_parts(op, &s, from));
}
