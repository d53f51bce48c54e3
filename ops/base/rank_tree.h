/* Brings together a sequence of rows that ranks share, level by level.
 *
 * Each *member* holds one stretch of the rows. A level cuts them into blocks, and each block
 * becomes one row of the next level, held by the member in whose stretch the block begins. A block
 * that reaches beyond that stretch is a *seam*, whose rows come to that member along a tree. So a
 * rank's messages grow with the logarithm of the members, and the first member ends with the last
 * row. */
#ifndef CLEAVE_OPS_BASE_RANK_TREE_H
#define CLEAVE_OPS_BASE_RANK_TREE_H

#include "ops/base/holders.h"
#include "ops/base/operation.h"
#include "ranks/section.h"

typedef struct tree_member {
    int rank;
    int64_t begin;
} tree_member;

typedef struct rank_tree {
    operation *op;
    int rank;                    /* this one */
    VECTOR(tree_member) members; /* in order; none has an empty stretch */
    int64_t length;
    int64_t own;        /* this rank's place among them, or -1 */
    int64_t begin, end; /* its stretch */
    int home;           /* its device for the rows */
    cleave_view corner; /* an element of the view that the first member holds */
    section_use result; /* of tree_begin_at_root */
    /* What tree_create_rows sets. */
    cleave_array_spec spec;
    int axis;
    int64_t block;
    cleave_view rows; /* from `begin` on, with room for those that this rank will be sent */
} rank_tree;

typedef enum tree_rows {
    ROW_FOR_EACH_RANK,
    ROW_FOR_EACH_PART,    /* a rank's rows are in the order of its parts */
    ROW_FOR_EACH_ELEMENT, /* of slabs along axis 0 */
    ROWS_OF_SLABS
} tree_rows;

/* The members are the ranks that hold parts of the view, of which there must be some. tree_free is
 * due even after a failure. */
cleave_status tree_init(rank_tree *t, operation *op, const cleave_view *view, const holders *h,
                        tree_rows rows);
void tree_free(rank_tree *t);

/* Sets `own`, `begin` and `end` from the members. */
void tree_find_own(rank_tree *t);

/* This rank's part in gathering a seam. It holds [begin, own_end), and is sent the rest. */
typedef struct tree_seam {
    int64_t begin, own_end, end; /* all equal if there is no such seam */
    int64_t first_member, member_count, limit;
} tree_seam;

/* The seam that comes into this rank's stretch, and the one that begins there. */
tree_seam tree_head(const rank_tree *t, int64_t block);
tree_seam tree_tail(const rank_tree *t, int64_t block);

typedef struct tree_message {
    int peer;
    bool is_sent;
    int64_t begin, end;
    int hops_before, hops_after; /* at most, in the whole tree */
} tree_message;

#define MOST_TREE_MESSAGES 32

/* This rank's for a seam, in order. Returns their number. */
int tree_list_messages(const rank_tree *t, const tree_seam *seam, tree_message *messages);

/* Submits them. `rows` is the seam's [begin, end) along `axis`. */
cleave_status tree_gather(const rank_tree *t, section *s, const tree_seam *seam, cleave_view rows,
                          int axis);

/* Goes on to the level that has a row for each block. */
void tree_ascend(rank_tree *t, int64_t block);

/* Within a section, makes room for a level with those blocks, whose rows lie along `axis` of arrays
 * like `spec`. The caller fills tree_own_rows, if this rank is a member. */
cleave_status tree_create_rows(rank_tree *t, const cleave_array_spec *spec, int axis,
                               int64_t block);
cleave_view tree_own_rows(const rank_tree *t);

/* The block for rows of a size that may be grouped freely. */
int64_t tree_free_block(const rank_tree *t, int64_t row_bytes);

/* Begins a section in which the first member alone has all of a view. */
cleave_status tree_begin_at_root(rank_tree *t, section *s, const char *name, cleave_view view,
                                 cleave_mode mode);

/* Submits the tasks that make a row of `to` from each block of `from`. */
typedef cleave_status (*tree_folder)(void *context, cleave_view from, cleave_view to, bool is_last);

/* Takes the levels from that of tree_create_rows on. The last one's `to` is `out`. */
cleave_status tree_fold(rank_tree *t, section *s, tree_folder fold, void *context, cleave_view out);

#endif
