/* What a section's use of a view means to this rank: the messages before it, and the directory and
 * the stand-ins after it. These need the lock. */
#ifndef CLEAVE_RANKS_CLAIMS_H
#define CLEAVE_RANKS_CLAIMS_H

#include "ranks/section.h"
#include "ranks/shipment.h"
#include "ranks/stand_in.h"

/* Lists the parts of a non-empty view that are at home on this rank. */
cleave_status claims_list_own_parts(const cluster *c, const cleave_view *view, box_list *parts);

/* A rank's window of the use for one of the leader's parts. */
cleave_view claims_window(const section_use *use, const cleave_view *leader, const box *part);

cleave_status claims_fetch(const section *s, const section_use *use, shipment_list *shipments);

/* The stand-ins for `stale` must be submitted before the shipments. */
cleave_status claims_write(const section *s, const section_use *use, stale_list *stale,
                           shipment_list *shipments);

#endif
