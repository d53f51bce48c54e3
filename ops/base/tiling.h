/* Cuts an operation's work into tasks that suit the devices: along partitions, then small enough
 * for every budget, then enough of them to keep the cores busy. */
#ifndef CLEAVE_OPS_BASE_TILING_H
#define CLEAVE_OPS_BASE_TILING_H

#include "core/device_set.h"
#include "ops/base/frame.h"
#include "ops/base/operation.h"

struct section;

/* Submits the task for one tile. If it is refused with CLEAVE_ERR_MEMORY, halves are tried. */
typedef cleave_status (*tile_visitor)(const operation *op, const cleave_part *tile, void *context);

/* `bytes_per_element` counts every argument of the task. A leader in shreds is cut into even slabs
 * instead of along partitions. */
cleave_status tile_each(const operation *op, const cleave_view *leader, int64_t bytes_per_element,
                        tile_visitor visit, void *context);

/* The same for tasks on the host, where only the number of elements matters. */
cleave_status tile_each_of_at_most(const operation *op, const cleave_view *leader, int64_t most,
                                   tile_visitor visit, void *context);

/* The same box of another view with the leader's shape. */
cleave_view tile_of(cleave_view view, const cleave_part *tile);

/* The homes of a section's parts on this rank. Those that lie far apart give the range around them.
 */
device_set section_homes(const struct section *s);

/* Steps like cleave_next_part, but joins parts that follow one another on a device, up to `most`
 * elements and so that each device keeps a few. Zero the struct to start. */
typedef struct part_run {
    const struct section *section; /* if set, only its parts are taken */
    cleave_part run, next;
    int64_t parts; /* in the run */
    bool has_next;
} part_run;

bool part_run_next(const cleave_view *view, int64_t most, part_run *r);

/* In place of a leader: even slabs of the first operand's memory, one for each of its devices. */
#define LED_BY_SLABS (-1)

/* As tile_visitor, for a tile of every operand. `home` may be NO_HOME. */
typedef cleave_status (*frame_tile_visitor)(const operation *op, const frame *tile, int home,
                                            void *context);

/* Cuts a frame along the partitions of one operand's array, whatever reshapes lie in between. Many
 * small parts that follow one another on a device go together. */
cleave_status tile_frame(const operation *op, const frame *f, int leader, frame_tile_visitor visit,
                         void *context);

/* What each tile's task does with the operands. */
typedef struct tile_access {
    const char *name;
    cleave_mode first;         /* the others are read */
    const cleave_view *shared; /* is read whole by all; may be NULL */
} tile_access;

/* As tile_frame, for a visitor that only submits such a task, at the tile's home. Across ranks,
 * each then visits its own tiles alone wherever it can. */
cleave_status tile_frame_by_rank(const operation *op, const frame *f, int leader,
                                 const tile_access *access, frame_tile_visitor visit,
                                 void *context);

#endif
