/* For what changes a whole process, or may end it. */
#ifndef CLEAVE_TESTS_CHILD_H
#define CLEAVE_TESTS_CHILD_H

#include <cleave/status.h>

/* The program, which may use assertions, must succeed and print nothing. It can use no live
 * runtime. */
void run_quietly(cleave_status (*program)(void));

/* Ends a program whose parent had other threads, which a sanitizer would miss at exit. */
cleave_status end_without_leak_check(void);

#endif
