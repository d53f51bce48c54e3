/* Output files that appear whole or not at all.
 *
 * Until the commit, the path is left as it was. A replaced file keeps its permissions, and a
 * symbolic link keeps pointing at it. Pipes, devices and open descriptors such as /dev/stdout
 * cannot be replaced, so they are written directly, and may raise SIGPIPE as any write does.
 *
 * One thread at a time may use a file. Calls block on the file system, and fail with
 * CLEAVE_ERR_IO. */
#ifndef CLEAVE_FILE_H
#define CLEAVE_FILE_H

#include <cleave/status.h>

/* An output file that has been begun and not yet ended. */
typedef struct cleave_file cleave_file;

/* Starts a file, failing at once if `path` could not be written. cleave_file_end is then due. */
CLEAVE_API cleave_status cleave_file_begin(const char *path, cleave_file **file);

/* Appends, without buffering. After a failure the file can no longer be committed. */
CLEAVE_API cleave_status cleave_file_write(cleave_file *file, const void *bytes, size_t size);

/* Commits the file if `status` is CLEAVE_OK, and otherwise discards it and returns `status`.
 * Either way the handle is gone. Accepts NULL. */
CLEAVE_API cleave_status cleave_file_end(cleave_file *file, cleave_status status);

/* For the handler of a fatal signal, in which it is safe. Where a file system has no unnamed files
 * (NFS has none), the data waits in a hidden file beside the path; this removes that. */
CLEAVE_API void cleave_file_abandon(const cleave_file *file);

#endif
