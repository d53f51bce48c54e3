/* Answers a kernel's questions about its GPU. */
#include "ops/base/gpu.h"

#include "scheduler/graph/task.h"

int gpu_sm_count(const cleave_call *call) {
    return call->runtime->machine.devices[call->device].sm_count;
}

int gpu_shared_bytes(const cleave_call *call) {
    return call->runtime->machine.devices[call->device].shared_bytes;
}

cleave_status gpu_call_beside(const cleave_call *call, int arg, cleave_call *there) {
    device *d = current_task->needs[arg].device;
    *there = *call;
    there->device = d->index;
    there->stream = call->streams[arg];
    return d->ops->activate(d);
}
