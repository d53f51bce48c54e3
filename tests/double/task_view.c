#include "tests/double/task_view.h"

#include "scheduler/execute/kernel_call.h"
#include "scheduler/graph/runtime.h"

task_view running_task(void) {
    const task *t = current_task;
    if (!t)
        return (task_view){0};
    return (task_view){task_name(t) ? task_name(t) : "a kernel", current_call, t->arg_count,
                       t->result_size, t->spans_devices};
}

bool running_task_writes(int index) {
    return current_task->needs[index].writes;
}

bool runtime_lock_is_held(void) {
    return thread_holds_lock;
}
