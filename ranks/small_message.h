/* A small message is one parcel, which is sent without asking. Its tasks run on the host: one packs
 * the pieces, and the other unpacks them once they have come. */
#ifndef CLEAVE_RANKS_SMALL_MESSAGE_H
#define CLEAVE_RANKS_SMALL_MESSAGE_H

#include "ranks/message_end.h"

/* `s` has the pieces as its arguments. Gives a reference if `result` is not NULL. */
cleave_status small_message_submit(cluster *c, const message_end *end, submission s, task **result);

#endif
