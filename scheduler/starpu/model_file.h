/* The file of a history model, in StarPU's format. StarPU's own code aborts on a file that is
 * damaged or cannot be written, and rewrites one in place; these functions never fail. */
#ifndef CLEAVE_SCHEDULER_STARPU_MODEL_FILE_H
#define CLEAVE_SCHEDULER_STARPU_MODEL_FILE_H

#include "core/vector.h"

#include <starpu.h>

/* The times of one footprint on one device. */
typedef struct model_row {
    struct starpu_perfmodel_device device;
    struct starpu_perfmodel_history_entry entry;
} model_row;

typedef VECTOR(model_row) model_rows;

/* Fills an empty vector from the file of a host, or with NULL of this one. A file that is missing
 * or damaged has no rows. */
void model_file_read(const char *symbol, const char *host, model_rows *rows);

/* Sorts the rows and replaces the file in one step, or leaves it as it was. */
void model_file_write(const char *symbol, model_rows *rows);

#endif
