/* Error messages, and failures that outlive the thread on which they happened. */
#ifndef CLEAVE_CORE_ERROR_H
#define CLEAVE_CORE_ERROR_H

#include "core/base.h"

#define ERROR_MESSAGE_SIZE 512

void error_clear(void);

/* Replaces control characters by spaces. */
void error_make_one_line(char *message);

/* Gives this thread's error the place in program order that a task's would have. */
void error_set_order(uint64_t order);

static inline cleave_status out_of_memory(void) {
    cleave_fail(CLEAVE_ERR_MEMORY, "out of host memory");
    return CLEAVE_ERR_MEMORY;
}

/* cleave_fail, in a form whose result static analysis can see. */
#define FAIL(status, ...) (cleave_fail(status, __VA_ARGS__), (status))

/* A reference-counted status and message. */
typedef struct failure failure;

/* Captures this thread's message. Never NULL: without memory it gives a shared failure saying so.
 * `order` is the failed task's place in program order. */
failure *failure_capture(cleave_status status, uint64_t order);
failure *failure_retain(failure *cause);
void failure_release(failure *cause);

/* Makes `cause` this thread's error and returns its status; NULL gives CLEAVE_OK. */
cleave_status failure_report(const failure *cause);

/* Leaves in *slot whichever of the two came first. Either may be NULL. */
void failure_keep_earliest(failure **slot, failure *cause);

/* A status with this thread's message, as plain bytes for another process. */
typedef struct packed_error {
    int64_t status;
    uint64_t order; /* of the failure that was reported; 0 if it was no task's */
    char message[ERROR_MESSAGE_SIZE];
} packed_error;

void error_pack(cleave_status status, packed_error *packed);
cleave_status error_unpack(const packed_error *packed);
failure *failure_unpack(const packed_error *packed); /* NULL for CLEAVE_OK */

#endif
