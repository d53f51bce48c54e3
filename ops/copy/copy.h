/* Copies that keep an operation from overwriting its own inputs. */
#ifndef CLEAVE_OPS_COPY_COPY_H
#define CLEAVE_OPS_COPY_COPY_H

#include "ops/base/tiling.h"

/* Replaces *view by a temporary copy in C order. */
cleave_status operation_snapshot(operation *op, cleave_view *view);

/* Broadcasts the inputs, and copies first any that the output would overwrite too early. */
cleave_status operation_map(operation *op, mapping *m);

#endif
