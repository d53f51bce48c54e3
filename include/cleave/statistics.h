/* Statistics as a JSON file, with the program's own figures among them. docs/observing.md lists the
 * keys. $CLEAVE_STATS asks for such a file without any of these calls. */
#ifndef CLEAVE_STATISTICS_H
#define CLEAVE_STATISTICS_H

#include <cleave/file.h>
#include <cleave/runtime.h>

/* Each adds a key to the statistics that this rank writes, or gives it a new value. The strings
 * are copied. A number that is not finite is written as null. Of Cleave's own keys, a program may
 * set "command", "seconds" and "repeats"; any other is CLEAVE_ERR_INVALID. */
CLEAVE_API cleave_status cleave_stats_set_number(cleave_runtime *runtime, const char *key,
                                                 double value);
CLEAVE_API cleave_status cleave_stats_set_bool(cleave_runtime *runtime, const char *key,
                                               bool value);
CLEAVE_API cleave_status cleave_stats_set_text(cleave_runtime *runtime, const char *key,
                                               const char *value);

/* Writes the statistics so far, without waiting for tasks. It is collective and blocking: the
 * figures of every rank go to rank 0's file, and the other ranks' `file` is not used. It may be
 * NULL; the caller ends it. Fails as cleave_file_write does, on all ranks. Not for kernels. */
CLEAVE_API cleave_status cleave_stats_write(cleave_runtime *runtime, cleave_file *file);

#endif
