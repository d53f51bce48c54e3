/* Each function runs the excerpts of one page in docs/, and prints what they give. It leaves its
 * arrays for the runtime to free. */
#ifndef CLEAVE_EXAMPLES_MANUAL_H
#define CLEAVE_EXAMPLES_MANUAL_H

#include <cleave/cleave.h>

cleave_status arrays_page(cleave_runtime *rt);
cleave_status tasks_page(cleave_runtime *rt);
cleave_status kernels_page(cleave_runtime *rt);
cleave_status by_hand_section(cleave_runtime *rt);
cleave_status launch_page(cleave_runtime *rt);
cleave_status sorting_page(cleave_runtime *rt);
cleave_status dry_run_page(cleave_runtime *rt);
cleave_status indexing_page(cleave_runtime *rt);

/* Prints the label and the elements of a small view of numbers, in C order. */
cleave_status show(const char *label, cleave_view view);

#endif
