/* The tags of messages between ranks. StarPU-MPI keeps about 100 bytes for every tag that it has
 * ever seen, so they are reused.
 *
 * A tag is made of an epoch, a class, how many messages of that class have gone the same way in
 * that epoch, and a channel for each of the message's letters. Each agreement check begins an
 * epoch, under a number whose messages are all over. A small message is padded to its class of
 * size, so even ranks whose programs differ never match a send and a receive of different sizes,
 * which MPI would end the job for. Large messages are a class of their own, as are broadcasts.
 *
 * All but tags_hold and tags_release is for the thread that submits. */
#ifndef CLEAVE_RANKS_TAGS_H
#define CLEAVE_RANKS_TAGS_H

#include "core/error.h"

/* Beyond this, two copies cost more than asking the receiver first. */
#define LARGEST_SMALL_MESSAGE (64 * KIB)
#define ANY_LARGE_SIZE (LARGEST_SMALL_MESSAGE + 1)

#define TAG_CHANNELS 16

/* Bit e says that some message of epoch e is not over. */
typedef uint64_t epoch_set;

cleave_status tags_open(int rank_count);
void tags_close(void);

/* Of a small message: larger than `size` by under 256 bytes, or by at most an eighth. */
int64_t tags_padded_size(int64_t size);

/* For the next message of this size to or from `peer`, or the next broadcast. */
int64_t tags_for_send(int peer, int64_t size);
int64_t tags_for_receive(int peer, int64_t size);
int64_t tags_for_broadcast(void);

int64_t tags_channel(int64_t tag, int channel);

/* A tag's epoch is busy between these two. */
void tags_hold(int64_t tag);
void tags_release(int64_t tag);

/* This rank's; and what all ranks do with the union of theirs. */
epoch_set tags_busy_epochs(void);
void tags_begin_epoch(epoch_set busy);

#endif
