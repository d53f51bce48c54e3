/* Chooses the instances that a large message leaves from and arrives in. These two take the place
 * of coherence_prepare for its tasks. */
#ifndef CLEAVE_RANKS_BULK_PLACES_H
#define CLEAVE_RANKS_BULK_PLACES_H

#include "ranks/pipeline.h"

/* Pins for each piece an instance that holds it. A piece that none holds is gathered on the host,
 * so no device's memory is ever waited for. */
cleave_status bulk_pin_sources(task *t, obstacle *o);

/* Once: gives each piece its wanted device if that has room to spare, and else the host. */
void bulk_choose_targets(task *t, const int *devices);
cleave_status bulk_reserve_targets(task *t, obstacle *o);

/* Where a piece lies in the instance that it has got. */
piece_place bulk_place_of(const task *t, int index);

#endif
