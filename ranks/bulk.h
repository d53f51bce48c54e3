/* A large message, which travels between the arrays' own instances.
 *
 *     sender                                  receiver
 *     its task is ready      --- offer --->   its task is ready; reserves the instances
 *     pins its instances     <-- answer ---
 *                            -- parcels -->
 *                            -- damage --->   both tasks end
 *
 * Neither end holds a device's memory before the other's task is ready, and from then on the sender
 * needs none. So messages cannot deadlock within a budget, however many are submitted. The offer
 * names the message, so ranks whose programs differ exchange no parcels. */
#ifndef CLEAVE_RANKS_BULK_H
#define CLEAVE_RANKS_BULK_H

#include "ranks/message_end.h"

/* `s` has the pieces as its arguments. */
cleave_status bulk_submit(cluster *c, const message_end *end, submission s);

#endif
