/* How partitions cut a reduction whose elements may be grouped freely. They cut the results into
 * *cells*, and the elements behind a cell into *pieces*. Each piece gives some rows of values to
 * its device, the *holder*. */
#ifndef CLEAVE_OPS_REDUCE_CELL_H
#define CLEAVE_OPS_REDUCE_CELL_H

#include "ops/reduce/level.h"
#include "ranks/section.h"

typedef struct piece {
    cleave_view in; /* a box of the leader */
    int holder;
    int axis; /* for a whole: along which it is reduced, or CLEAVE_ALL_AXES */
    int64_t first_index, rows;
    bool is_shuffled;
} piece;

typedef struct holder {
    int home;
    int64_t rows, most_rows; /* of all its pieces, and of one */
    /* When `values` is full, it is reduced into the first row of `spare`, which takes its place. */
    cleave_view values, spare, partial;
    int64_t rows_given;
} holder;

typedef struct cell {
    operation *op;
    const reduction *reduction;
    reduce_step first;
    const terms *terms;
    section *section; /* if only this rank's parts are wanted */
    bool starts_shuffled, stays_partial;
    cleave_part results;    /* the cell, as a box of the axes that are kept */
    cleave_view whole, out; /* all of the leader; the cell's results, as one row */
    VECTOR(piece) pieces;
    VECTOR(holder) holders;
    bool is_shuffled; /* the values do not come in the order of their positions */
    int axis_to_cut; /* if the cell must be cut for its pieces to stay in their partitions, or -1 */
} cell;

/* Adds the pieces and holders of `in`, the cell's elements, or else sets `axis_to_cut`. */
cleave_status cell_find_pieces(cell *c, cleave_view in, int64_t first_index);

/* One of the elements behind each result of a box. */
cleave_view one_for_each_result(const cell *c, cleave_view view);

/* In memory, of those that are longer than 1; or -1. */
int outermost_axis(const cleave_view *view);

/* Rearranges the terms of a whole, so that the leader's come in the order of their addresses. */
void put_in_memory_order(terms *t);

/* Whether a reshape changes home so often that cutting along partitions spares no transfer. */
bool pieces_would_fetch_all(cleave_view in);

#endif
