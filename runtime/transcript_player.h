/* A replay across ranks, on the caller's thread. */
#ifndef CLEAVE_RUNTIME_TRANSCRIPT_PLAYER_H
#define CLEAVE_RUNTIME_TRANSCRIPT_PLAYER_H

#include "ranks/transcript.h"

/* Makes the calls `times` times over, in one group if there are `options`. */
cleave_status transcript_play(recording_object *r, int64_t times, const cleave_options *options);

#endif
