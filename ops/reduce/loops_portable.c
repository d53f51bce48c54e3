/* The inner loops, for any CPU. */
#define LOOP_TABLE portable_loops
#define LOOP_TARGET
#define LOOP_LEAST(name) name##_least
#define LOOP_TURNS NULL, NULL
#include "ops/reduce/loop_bodies.h"
