/* Users' streams, as a stopping runtime frees them. */
#ifndef CLEAVE_RUNTIME_STREAM_H
#define CLEAVE_RUNTIME_STREAM_H

#include "scheduler/graph/task.h"

/* With the lock, for a stream with nothing outstanding. */
void stream_free(stream_object *stream);

#endif
