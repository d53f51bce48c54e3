/* What the code that kernel.h generates and the library say to each other. Programs do not use
 * these names, but they are compiled into programs, so the layouts and constants are fixed, and
 * tests/abi pins them. To change one, grow cleave_signature_: its size tells the library which
 * header a kernel was compiled with. */
#ifndef CLEAVE_DETAIL_SIGNATURE_H
#define CLEAVE_DETAIL_SIGNATURE_H

#include <cleave/launch.h>

#define CLEAVE_MOST_ARGUMENTS_ 16
#define CLEAVE_MOST_AXES_ 4

typedef enum cleave_role_ {
    CLEAVE_ROLE_IN_ = 1,
    CLEAVE_ROLE_OUT_,
    CLEAVE_ROLE_INOUT_,
    CLEAVE_ROLE_STREAMED_,
    CLEAVE_ROLE_OVER_,
    CLEAVE_ROLE_SUM_, /* the reductions come last */
    CLEAVE_ROLE_PROD_,
    CLEAVE_ROLE_MIN_,
    CLEAVE_ROLE_MAX_
} cleave_role_;

/* An argument that is a view. */
typedef struct cleave_parameter_ {
    const char *name, *type;
    int role;
    int kind; /* a cleave_kind, or 0 for a type that any dtype of its size will fit */
    int64_t item_size, alignment;
    bool has_options; /* something follows its name */
} cleave_parameter_;

typedef struct cleave_signature_ {
    size_t size;
    const char *name;
    int dims;                            /* of the index space */
    const cleave_parameter_ *parameters; /* they end with a nameless one */
    size_t values_size;                  /* 0 if there are no values */
} cleave_signature_;

/* A view that the launcher was given, with its cleave_cut or cleave_total. */
typedef struct cleave_given_ {
    const cleave_view *view;
    const void *options;
} cleave_given_;

CLEAVE_API cleave_status cleave_kernel_launch_(const cleave_signature_ *signature,
                                               const cleave_kernel *kernel,
                                               const cleave_given_ *given, const void *values,
                                               const cleave_options *options);

/* The start of the library's record for checking one argument's indices. */
typedef struct cleave_bounds_ {
    int64_t checks_left;
} cleave_bounds_;

/* One argument as one task has it. */
typedef struct cleave_operand_ {
    char *origin; /* where element 0 of the launched view would be, were it in the buffer */
    int64_t strides[CLEAVE_MOST_AXES_], shape[CLEAVE_MOST_AXES_];
    cleave_bounds_ *bounds; /* if indices are checked */
    /* For reductions. Their buffers are private to the task, and contiguous. */
    int64_t count;
    uint64_t identity; /* one element, in the first bytes */
    int64_t shared_at; /* GPU: where a block's own table lies in its shared memory, or -1 */
    char *partials;    /* GPU: an element for each block's total, or NULL to combine atomically */
} cleave_operand_;

/* Points of an index space. One of fewer than three dimensions uses the last axes. */
typedef struct cleave_box_ {
    int64_t begin[3], end[3];
} cleave_box_;

/* Gives the address of an element after checking its indices. If they are wrong it gives that of a
 * spare element, and the task will fail. */
CLEAVE_API void *cleave_kernel_checked_(cleave_bounds_ *bounds, int count, int64_t i, int64_t j,
                                        int64_t k, int64_t l);

/* The operands' origins again, one by one, since compilers heed `restrict` only on parameters. */
// clang-format off
#define CLEAVE_ORIGINS_(type) \
    type o0_, type o1_, type o2_, type o3_, type o4_, type o5_, type o6_, type o7_, \
    type o8_, type o9_, type o10_, type o11_, type o12_, type o13_, type o14_, type o15_
#define CLEAVE_ORIGINS_OF_(o) \
    (o)[0].origin, (o)[1].origin, (o)[2].origin, (o)[3].origin, (o)[4].origin, (o)[5].origin, \
    (o)[6].origin, (o)[7].origin, (o)[8].origin, (o)[9].origin, (o)[10].origin, (o)[11].origin, \
    (o)[12].origin, (o)[13].origin, (o)[14].origin, (o)[15].origin
// clang-format on

/* Runs the body over a box. */
typedef void (*cleave_loop_)(const cleave_operand_ *operands, const void *values,
                             const cleave_box_ *box, CLEAVE_ORIGINS_(char *));

/* The loops of one kernel, which all give the same bits. */
typedef struct cleave_loops_ {
    cleave_loop_ general; /* takes any strides, and can check indices */
    cleave_loop_ unit;    /* needs a unit stride along each view's last axis */
    /* These also need written views to be apart from the others. They may be NULL. */
    cleave_loop_ native, avx2, avx512;
} cleave_loops_;

CLEAVE_API cleave_status cleave_kernel_run_(const cleave_call *call,
                                            const cleave_signature_ *signature,
                                            const cleave_loops_ *loops);

#define CLEAVE_BLOCK_THREADS_ 256
#define CLEAVE_MOST_TABLE_BYTES_ (32 << 10)

/* How a GPU goes through a box. The box is cut into tiles, and a block takes one at a time. A tile
 * is as wide as the block along each axis, except that threads go down the first in steps. */
typedef struct cleave_sweep_ {
    cleave_box_ box;
    int shifts[3]; /* log2 of a block's threads along each axis */
    int depth;     /* of a tile, along the first axis */
    uint32_t tiles[3], tile_count;
    uint32_t blocks, shared_bytes;
    bool is_plain;     /* strides are unit, and written views apart from the others */
    bool has_partials; /* so a second launch must combine the blocks' totals */
} cleave_sweep_;

CLEAVE_API cleave_status cleave_kernel_plan_(const cleave_call *call,
                                             const cleave_signature_ *signature,
                                             cleave_operand_ *operands, cleave_sweep_ *sweep);

#endif
