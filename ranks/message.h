/* A message is an ordinary task on each of two ranks: one reads views, and one writes them when
 * their values have come. It always goes out, and carries the failure that has poisoned them or
 * stopped its sender. Two ranks submit the messages between them in the same order, and at the same
 * fingerprint. Any other rank's call does nothing. */
#ifndef CLEAVE_RANKS_MESSAGE_H
#define CLEAVE_RANKS_MESSAGE_H

#include "ranks/cluster.h"
#include "ranks/shipment.h"

/* `s` is the first of the message's pieces. */
cleave_status message_ship(cluster *c, const shipment *s);

/* For views that the two ends name differently, and that agree in size one by one. A view with any
 * poison arrives poisoned throughout. The task joins `group`, which may be NULL, and a receive
 * counts as a write. `wanted` is a device, as in a shipment, or WANTED_AT_HOME. */
cleave_status message_send(cluster *c, const cleave_view *views, int count, int to,
                           cleave_group *group);
cleave_status message_receive(cluster *c, const cleave_view *views, int count, int from, int wanted,
                              cleave_group *group);

/* Tells `to` when `earlier` has finished on `from`. On rank `to`, *told is then a task that
 * finishes at that news, for the caller to release; elsewhere it is NULL. */
cleave_status message_tell(cluster *c, precedent earlier, int from, int to, task **told);

#endif
