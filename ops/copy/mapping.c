/* Submits a mapping's tiles, and brings home what was computed elsewhere. */
#include "ops/copy/mapping.h"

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
