/* The progress thread polls the GPUs while events are outstanding and no thread is waiting. */
#ifndef CLEAVE_RUNTIME_PROGRESS_H
#define CLEAVE_RUNTIME_PROGRESS_H

#include "scheduler/graph/runtime.h"

cleave_status progress_thread_start(cleave_runtime *rt);
void progress_thread_stop(cleave_runtime *rt);

#endif
