/* RLIMIT_FSIZE. A write past it raises SIGXFSZ, which by default ends the process. */
#ifndef CLEAVE_CORE_FILE_LIMIT_H
#define CLEAVE_CORE_FILE_LIMIT_H

#include <stdbool.h>
#include <stdint.h>

/* INT64_MAX if there is none. */
int64_t file_size_limit(void);

/* Between these two, such a write by this thread only fails, with EFBIG. The second takes what the
 * first gave, and keeps errno. */
bool file_limit_mute(void);
void file_limit_unmute(bool has_muted);

#endif
