/* Exports: views that lie frozen in one memory for another library, until it releases them.
 *
 * One may outlive its arrays and its runtime. The runtime's devices then stay open, without
 * workers, until the last export has gone. */
#ifndef CLEAVE_SCHEDULER_EXECUTE_EXPORT_REGISTRY_H
#define CLEAVE_SCHEDULER_EXECUTE_EXPORT_REGISTRY_H

#include "coherence/freeze.h"
#include "scheduler/graph/task.h"

typedef struct exported {
    list link;
    export_registry *registry; /* NULL until it is granted */
    device *device;
    gpu_event *event; /* ends the last write; NULL if that has finished */
    gpu_stream *gate; /* to wait for the consumer on; NULL unless that named its stream */
    void *consumer;   /* that stream */
    int count;
    struct exported_view {
        cleave_buffer buffer; /* its dtype is not kept alive */
        frozen_region frozen;
    } views[];
} exported;

/* With the lock: freezes the prepared arguments of a TASK_EXPORT, whose params point to the
 * export, behind the runtime's `waits`. */
cleave_status export_grant(task *t);

/* Makes a CUDA stream's later work wait for the data. The memory is then reused only after what
 * that stream holds at the release. Once, without the lock. */
cleave_status export_order_stream(exported *e, void *stream);

/* Once, from any thread at any time. With GPUs it neither calls CUDA nor takes the runtime's lock,
 * so that a stream's callback may call it (C21): the work is left to export_collect. */
void export_release(exported *e);

/* With the lock: ends the exports that have been released. */
void export_collect(cleave_runtime *rt);
bool export_awaits_collection(const cleave_runtime *rt);

/* For a runtime that has stopped: calls `free_runtime` now, or when the last export has gone. */
void export_close(cleave_runtime *rt, void (*free_runtime)(cleave_runtime *rt));

#endif
