/* Each thread's error message, and captured failures. */
#include "core/error.h"

#include <inttypes.h>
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

#define TEXT_OF(number) #number
#define VERSION_TEXT(major, minor, patch) TEXT_OF(major) "." TEXT_OF(minor) "." TEXT_OF(patch)

const char *cleave_version(void) {
    return VERSION_TEXT(CLEAVE_VERSION_MAJOR, CLEAVE_VERSION_MINOR, CLEAVE_VERSION_PATCH);
}

const char *cleave_error_message(void) {
    return thread_message;
}

void error_clear(void) {
    thread_message[0] = '\0';
}

void error_set_order(uint64_t order) {
    thread_order = order;
}

cleave_status cleave_fail(cleave_status status, const char *format, ...) {
    char message[ERROR_MESSAGE_SIZE] = "";
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    for (char *c = message; *c; c++)
        if ((unsigned char)*c < ' ' || *c == '\x7f')
            *c = ' ';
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

static cleave_status declared_size(const void *options, const char *what, size_t *size) {
    memcpy(size, options, sizeof *size);
    if (*size < sizeof *size || *size > 64 * KIB)
        return FAIL(CLEAVE_ERR_INVALID, "the size member of a %s is %zu; set it to sizeof(%s)",
                    what, *size, what);
    return CLEAVE_OK;
}

cleave_status reserved_check(const int64_t *words, int count, const char *what) {
    for (int i = 0; i < count; i++)
        if (words[i] != 0)
            return FAIL(CLEAVE_ERR_UNSUPPORTED,
                        "a %s has a reserved member that is not zero: it was left uninitialised, "
                        "or is an option newer than Cleave %s",
                        what, cleave_version());
    return CLEAVE_OK;
}

cleave_status options_read(void *ours, size_t our_size, const void *theirs, const char *what) {
    size_t size = 0;
    if (theirs)
        CLEAVE_TRY(declared_size(theirs, what, &size));
    for (size_t at = our_size; at < size; at++)
        if (((const char *)theirs)[at] != 0)
            return FAIL(CLEAVE_ERR_UNSUPPORTED, "a %s uses an option newer than Cleave %s", what,
                        cleave_version());
    if (size < our_size)
        memset((char *)ours + size, 0, our_size - size);
    if (theirs)
        memcpy(ours, theirs, size < our_size ? size : our_size);
    memcpy(ours, &our_size, sizeof our_size);
    return CLEAVE_OK;
}

cleave_status options_write(void *theirs, const void *ours, size_t our_size, const char *what) {
    size_t size;
    if (!theirs)
        return FAIL(CLEAVE_ERR_INVALID, "the %s to fill is NULL", what);
    CLEAVE_TRY(declared_size(theirs, what, &size));
    memset(theirs, 0, size);
    memcpy(theirs, ours, size < our_size ? size : our_size);
    memcpy(theirs, &size, sizeof size);
    return CLEAVE_OK;
}

shape_text shape_format(int ndim, const int64_t *shape) {
    shape_text result = {"("};
    size_t used = 1;
    for (int d = 0; d < ndim; d++)
        used += (size_t)snprintf(result.text + used, sizeof result.text - used, "%s%" PRId64,
                                 d > 0 ? ", " : "", shape[d]);
    snprintf(result.text + used, sizeof result.text - used, ndim == 1 ? ",)" : ")");
    return result;
}
