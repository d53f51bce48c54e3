/* What the double learns from the scheduler, whose headers are C only. */
#ifndef CLEAVE_TESTS_DOUBLE_TASK_VIEW_H
#define CLEAVE_TESTS_DOUBLE_TASK_VIEW_H

#include <cleave/task.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct task_view {
    const char *name; /* NULL if this thread is not in a kernel function */
    const cleave_call *call;
    int arg_count;
    size_t result_size;
    bool spans_devices;
} task_view;

task_view running_task(void);
bool running_task_writes(int index);
bool runtime_lock_is_held(void); /* by this thread */

#ifdef __cplusplus
}
#endif

#endif
