/* For what changes a whole process, or may end it. */
#ifndef CLEAVE_TESTS_CHILD_H
#define CLEAVE_TESTS_CHILD_H

#include <cleave/status.h>

/* The program, which may use assertions, must succeed and print nothing. No runtime may be live. */
void run_quietly(cleave_status (*program)(void));

#endif
