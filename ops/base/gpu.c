/* Answers a kernel's questions about its GPU. */
#include "ops/base/gpu.h"

#include "scheduler/graph/runtime.h"

int gpu_sm_count(const cleave_call *call) {
    return call->runtime->machine.devices[call->device].sm_count;
}
