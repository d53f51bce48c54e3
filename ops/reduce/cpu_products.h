/* Sums of products of floats, as dot products and norms have, without a buffer for the terms. */
#ifndef CLEAVE_OPS_REDUCE_CPU_PRODUCTS_H
#define CLEAVE_OPS_REDUCE_CPU_PRODUCTS_H

#include <cleave/task.h>

/* Runs a task of term_task.h if it is such a sum and its sequences are dense. Otherwise false. */
bool add_products_in_place(const cleave_call *call);

#endif
