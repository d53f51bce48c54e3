/* Each thread's error message, and captured failures. */
#include "core/error.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct failure {
    atomic_long references;
    cleave_status status;
    uint64_t order;
    char message[ERROR_MESSAGE_SIZE];
};

static _Thread_local char thread_message[ERROR_MESSAGE_SIZE];
static _Thread_local uint64_t thread_order;

/* Its first reference is never dropped. */
static failure no_memory = {1, CLEAVE_ERR_MEMORY, 0, "out of host memory"};

const char *cleave_error_message(void) {
    return thread_message;
}

void error_clear(void) {
    thread_message[0] = '\0';
}

void error_set_order(uint64_t order) {
    thread_order = order;
}

void error_make_one_line(char *message) {
    for (char *c = message; *c; c++)
        if ((unsigned char)*c < ' ' || *c == '\x7f')
            *c = ' ';
}

cleave_status cleave_fail(cleave_status status, const char *format, ...) {
    char message[ERROR_MESSAGE_SIZE] = "";
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    error_make_one_line(message);
    memcpy(thread_message, message, sizeof message);
    thread_order = 0;
    return status;
}

failure *failure_capture(cleave_status status, uint64_t order) {
    failure *cause = malloc(sizeof *cause);
    if (!cause)
        return failure_retain(&no_memory);
    atomic_init(&cause->references, 1);
    cause->status = status;
    cause->order = order;
    memcpy(cause->message, thread_message, sizeof cause->message);
    return cause;
}

failure *failure_retain(failure *cause) {
    if (cause)
        atomic_fetch_add(&cause->references, 1);
    return cause;
}

void failure_release(failure *cause) {
    if (cause && atomic_fetch_sub(&cause->references, 1) == 1 && cause != &no_memory)
        free(cause);
}

cleave_status failure_report(const failure *cause) {
    if (!cause)
        return CLEAVE_OK;
    memcpy(thread_message, cause->message, sizeof thread_message);
    thread_order = cause->order;
    return cause->status;
}

void error_pack(cleave_status status, packed_error *packed) {
    *packed = (packed_error){.status = status};
    if (status == CLEAVE_OK)
        return;
    packed->order = thread_order;
    memcpy(packed->message, thread_message, sizeof packed->message);
}

cleave_status error_unpack(const packed_error *packed) {
    if (packed->status == CLEAVE_OK)
        return CLEAVE_OK;
    memcpy(thread_message, packed->message, sizeof thread_message);
    thread_order = packed->order;
    return (cleave_status)packed->status;
}

failure *failure_unpack(const packed_error *packed) {
    return packed->status == CLEAVE_OK ? NULL
                                       : failure_capture(error_unpack(packed), packed->order);
}

void failure_keep_earliest(failure **slot, failure *cause) {
    if (!cause || (*slot && (*slot)->order <= cause->order))
        return;
    failure_retain(cause);
    failure_release(*slot);
    *slot = cause;
}
