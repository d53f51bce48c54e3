/* The tags of messages between ranks. StarPU-MPI keeps about 100 bytes for every tag that it has
 * ever seen, so they are reused.
 *
 * A tag is made of an epoch, a class of size, and how many messages of that class have gone the
 * same way in that epoch. Each agreement check begins an epoch, under a number whose messages have
 * all arrived. A message is padded to its class, so even ranks whose programs differ never match a
 * send and a receive of different sizes, which MPI would end the job for.
 *
 * All but tags_note_arrival is for the thread that submits. */
#ifndef CLEAVE_RANKS_TAGS_H
#define CLEAVE_RANKS_TAGS_H

#include "core/error.h"

/* Bit e says that some message of epoch e has not arrived. */
typedef uint64_t epoch_set;

cleave_status tags_open(int rank_count);
void tags_close(void);

/* Larger than `size` by under 256 bytes, or by at most a 32nd. */
int64_t tags_padded_size(int64_t size);

/* For the next message of this size to or from `peer`. */
int64_t tags_for_send(int peer, int64_t size);
int64_t tags_for_receive(int peer, int64_t size);
void tags_note_arrival(int64_t tag);

/* This rank's; and what all ranks do with the union of theirs. */
epoch_set tags_busy_epochs(void);
void tags_begin_epoch(epoch_set busy);

#endif
