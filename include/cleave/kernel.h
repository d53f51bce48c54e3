/* Kernels that are written once, for CPUs and GPUs. docs/kernels.md is the guide.
 *
 *     CLEAVE_DEFINE_KERNEL(smooth, (i), out(double, v),
 *                          in(double, u, .halo = 1, .boundary = CLEAVE_PERIODIC)) {
 *         CLEAVE_REF(v, i) = (CLEAVE_REF(u, i - 1) + CLEAVE_REF(u, i + 1)) / 2;
 *     }
 *     ...
 *     CLEAVE_TRY(smooth(v, u, NULL));
 *
 * A C or C++ compiler makes the launcher and the CPU variant. With CLEAVE_GPU_VARIANTS defined, the
 * launcher needs the GPU variant too, which `nvcc -x cu` makes from the same file. Given that
 * definition itself, nvcc makes all three. */
#ifndef CLEAVE_KERNEL_H
#define CLEAVE_KERNEL_H

#include <cleave/cleave.h>

#include <math.h>

/* A CPU emulation of CUDA shows by its CLEAVE_CUDA_ENQUEUE. */
#if defined(__CUDACC__) || defined(CLEAVE_CUDA_ENQUEUE)
#define CLEAVE_WITH_GPU_CODE_
#ifndef CLEAVE_GPU_VARIANTS
/* Defined while nvcc makes the GPU variants alone. Hide the rest of the file from it. */
#define CLEAVE_GPU_PASS
#endif
#endif

/* Starts a function that kernels call. */
#if defined(__OPTIMIZE__) || defined(__CUDACC__)
#define CLEAVE_FUNCTION static inline CLEAVE_HOST_DEVICE __attribute__((always_inline, unused))
#else
#define CLEAVE_FUNCTION static inline __attribute__((unused))
#endif

/* Elements of complex arrays. GPU code cannot use C's own complex types. */
typedef struct cleave_complex64 {
    float re, im;
} cleave_complex64;
typedef struct cleave_complex128 {
    double re, im;
} cleave_complex128;

/* What may follow the name of a reduction argument. */
typedef struct cleave_total {
    size_t size;
    bool accumulate; /* combines the total with what the view holds, instead of overwriting it */
} cleave_total;

#include <cleave/detail/access.h>
#include <cleave/detail/cpu.h>
#include <cleave/detail/expand.h>
#include <cleave/detail/launcher.h>
#ifdef CLEAVE_WITH_GPU_CODE_
#include <cleave/detail/gpu.cuh>
#else
#define CLEAVE_GPU_VARIANT_(...)
#endif

/* Defines a kernel. Its body follows in braces, and runs once for each point of the index space, in
 * any order and at the same time. `indices` names one to three int64_t positions, as in (i, j).
 * One to 16 arguments follow:
 *
 *     in(type, name, ...)     a view that is read; members of cleave_cut may follow the name
 *     out(type, name, ...)    one of which every element is written; it cannot be `whole`
 *     inout(type, name, ...)  one that is read and written
 *     streamed(type, name)    an `out` of which each point touches only the element at its own
 *                             indices, so that a CPU may write a large one past its caches
 *     value(type, name)       a plain value, which is copied
 *     over(name)              a view that gives the index space, and is not touched
 *     sum(type, name, ...)    a view that gets the total of the contributions; members of
 *     prod, min, max          cleave_total may follow. The type is a number of 4 or 8 bytes.
 *
 * The index space is the first axes of the launch's leader, as cleave_launch finds it. The macro
 * defines the launcher, which has C linkage and takes a cleave_view for each view:
 *
 *     cleave_status name(arguments..., const cleave_options *options);
 *
 * It blocks and fails as cleave_launch does, and takes no keywords. It refuses a view of another
 * dtype or shape, or of more than four dimensions, with CLEAVE_ERR_INVALID. A task fails with
 * CLEAVE_ERR_INDEX if it finds an index outside the cells that it was given. CPU tasks check the
 * indices of their first and last points, and in check mode those of all.
 *
 * It also defines `static const cleave_kernel name_kernel`, for cleave_launch. That takes the views
 * in order, with their cuts, and as its parameters a `name_values`, a struct of the values. */
#define CLEAVE_DEFINE_KERNEL(name, indices, ...)                                                   \
    CLEAVE_DECLARATIONS_(name, indices, __VA_ARGS__)                                               \
    CLEAVE_GPU_VARIANT_(name, CLEAVE_COUNT_ indices, __VA_ARGS__)                                  \
    CLEAVE_CPU_VARIANT_(name, CLEAVE_COUNT_ indices, __VA_ARGS__)                                  \
    CLEAVE_LAUNCHER_(name, __VA_ARGS__)                                                            \
    CLEAVE_BODY_(name, indices, __VA_ARGS__)

/* CLEAVE_REF(argument, indices...) is an element, as an lvalue. It takes an index for each of the
 * view's dimensions, or none if the view has one element. They are positions in the launched view,
 * and may lie in a halo. */
#define CLEAVE_REF(...) CLEAVE_REF_(CLEAVE_COUNT_(__VA_ARGS__) - 1, __VA_ARGS__, 0, 0, 0, 0, 0)

/* CLEAVE_CONTRIBUTE(argument, term, indices...) combines `term` into an element of a reduction. */
#define CLEAVE_CONTRIBUTE(...)                                                                     \
    CLEAVE_CONTRIBUTE_(CLEAVE_COUNT_(__VA_ARGS__) - 2, __VA_ARGS__, 0, 0, 0, 0, 0)

/* The length of the launched view along an axis, from 0. */
#define CLEAVE_LENGTH(argument, axis)                                                              \
    ((void)sizeof CLEAVE_ELEMENT_(argument), cleave_length_(CLEAVE_ACCESSOR_(argument), axis))

/* Declares a parameter of a CLEAVE_FUNCTION, to which a kernel can pass one of its arguments:
 *     CLEAVE_FUNCTION double mean(CLEAVE_PARAMETER(in(double, u)), int64_t i) */
#define CLEAVE_PARAMETER(argument) CLEAVE_VISIT_(CLEAVE_PARAMETER_, argument)

#endif
