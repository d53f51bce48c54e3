/* What the back ends share with the machine above them. */
#include "device/device.h"

_Thread_local bool thread_may_switch_device;
_Thread_local void *thread_context;

gpu_stream *transfer_stream(const transfer *t) {
    if (device_is_gpu(t->to))
        return t->to->streams[device_is_gpu(t->from) ? STREAM_PEER : STREAM_UPLOAD];
    return t->from->streams[STREAM_DOWNLOAD];
}
