/* A message is an ordinary task on each of two ranks: one reads views of one array on the host and
 * packs them, and one writes them there when they have come. It always goes out, and carries the
 * failure that has poisoned them or stopped its sender. Every rank calls these for every message.
 */
#ifndef CLEAVE_RANKS_MESSAGE_H
#define CLEAVE_RANKS_MESSAGE_H

#include "ranks/directory.h"
#include "scheduler/graph/task.h"

/* `s` is the first of the message's pieces. */
cleave_status message_ship(cluster *c, const shipment *s);

/* Tells `to` when `earlier` has finished on `from`. On rank `to`, *told is then a task that
 * finishes at that news, for the caller to release; elsewhere it is NULL. */
cleave_status message_tell(cluster *c, precedent earlier, int from, int to, task **told);

#endif
