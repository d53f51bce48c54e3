/* Status codes, error messages and the conventions that every Cleave header follows.
 *
 * Unless a function says otherwise:
 *   - it may be called from any thread, and from inside a kernel;
 *   - it does not wait for tasks or devices;
 *   - it borrows its pointer arguments for the duration of the call only;
 *   - it writes its outputs only on success;
 *   - it fails with CLEAVE_ERR_INVALID for a bad argument and CLEAVE_ERR_MEMORY when memory runs
 *     out, and leaves the explanation in cleave_error_message().
 *
 * Option structs start with their own size, so that they can grow. Build them with the macro
 * beside each one, or zero them and set `size`. A zero member always means the default. */
#ifndef CLEAVE_STATUS_H
#define CLEAVE_STATUS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Marks what the library exports. */
#ifdef __cplusplus
#define CLEAVE_API extern "C" __attribute__((visibility("default")))
#else
#define CLEAVE_API extern __attribute__((visibility("default")))
#endif

/* Marks element logic that is compiled for both the CPU and the GPU. */
#ifdef __CUDACC__
#define CLEAVE_HOST_DEVICE __host__ __device__
#else
#define CLEAVE_HOST_DEVICE
#endif

/* The version of these headers. */
#define CLEAVE_VERSION_MAJOR 0
#define CLEAVE_VERSION_MINOR 1
#define CLEAVE_VERSION_PATCH 0

#define CLEAVE_MAX_DIMS 16           /* the most dimensions that an array can have */
#define CLEAVE_MAX_DEVICES 64        /* the most devices that one process can drive */
#define CLEAVE_MAX_JOB_DEVICES 65536 /* the most that all ranks can have together */

/* What a call that can fail returns. */
typedef enum cleave_status {
    CLEAVE_OK = 0,
    CLEAVE_ERR_INVALID,     /* an argument makes no sense */
    CLEAVE_ERR_INDEX,       /* an index is out of range */
    CLEAVE_ERR_MEMORY,      /* host or device memory ran out */
    CLEAVE_ERR_DEVICE,      /* a device is missing or failed */
    CLEAVE_ERR_IO,          /* a file could not be read or written */
    CLEAVE_ERR_FORMAT,      /* a file or foreign struct is malformed */
    CLEAVE_ERR_UNSUPPORTED, /* well formed, but past a stated limit */
    CLEAVE_ERR_DEADLOCK,    /* the call would wait for ever */
    CLEAVE_ERR_TASK         /* for kernels to report failures of their own */
} cleave_status;

/* The library's version, such as "0.1.0". The string is static. */
CLEAVE_API const char *cleave_version(void);

/* The constant's name, such as "CLEAVE_ERR_INDEX", or "unknown status". The string is static. */
CLEAVE_API const char *cleave_status_name(cleave_status status);

/* One line that explains this thread's latest failure. Valid until its next Cleave call. */
CLEAVE_API const char *cleave_error_message(void);

/* Sets this thread's error message and returns `status`. A kernel fails with
 * `return cleave_fail(CLEAVE_ERR_TASK, "...")`. The arguments may include the current message.
 * Control characters become spaces, so the message stays one line. */
CLEAVE_API cleave_status cleave_fail(cleave_status status, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Returns from the calling function if `call` fails. */
#define CLEAVE_TRY(call)                                                                           \
    do {                                                                                           \
        cleave_status cleave_try_status = (call);                                                  \
        if (cleave_try_status != CLEAVE_OK)                                                        \
            return cleave_try_status;                                                              \
    } while (0)

#endif
