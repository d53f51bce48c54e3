/* Each rank's own piece of an array, for programs that use MPI themselves; see docs/mpi.md.
 *
 * A rank's *slab* of a view is the box of its elements that are at home on that rank's devices. It
 * may be empty. Elements without a home are rank 0's. A view whose parts are dealt out in turn has
 * no slabs. In a single process the slab is the whole view, so these calls work there too. They are
 * not for kernels. All but the first are collective and block, and fail on all ranks or on none. */
#ifndef CLEAVE_SLAB_H
#define CLEAVE_SLAB_H

#include <cleave/array.h>

/* Gives this rank's slab: its `begin` and `end` on each axis of `view`, the home of its first
 * element or -1, and its `view`. That differs from rank to rank, so it must not be passed to a
 * collective call. Any thread may ask. Fails with CLEAVE_ERR_INVALID if the slab is not a box. */
CLEAVE_API cleave_status cleave_slab_find(cleave_view view, cleave_part *slab);

/* Makes one array of all ranks' host memory, without a copy. `spec` describes this rank's dense
 * slab at `data`, which may be NULL if that is empty. The slabs are joined along spec->layout.axis
 * in the order of the ranks, and must agree in all but their length on it. Each is cut evenly into
 * layout.parts parts, by default one for each of the rank's devices. The layout has nothing else.
 *
 * The memory stays the caller's, as for cleave_array_bind: cleave_array_destroy hands it back with
 * this rank's final values, or `release` says when it has them. If the call fails, `release` is not
 * called. */
CLEAVE_API cleave_status cleave_slab_bind(cleave_runtime *runtime, const cleave_array_spec *spec,
                                          void *data, cleave_view *array);

/* The same for buffers on devices, as in cleave_array_adopt. spec->layout.shares lists those of
 * this rank alone, on devices within its cleave_rank_devices. An empty slab needs none.
 * cleave_array_adopt works across ranks too, for buffers in any order: it is then collective and
 * blocks, and every rank lists all the shares, with `data` for those on its own devices. */
CLEAVE_API cleave_status cleave_slab_adopt(cleave_runtime *runtime, const cleave_array_spec *spec,
                                           cleave_view *array);

/* For an array in the caller's memory, on the host or on devices: waits until earlier tasks are
 * done with that memory, and it holds the current values. The program may then read and write it,
 * until it next passes the array to Cleave; by then its writes must have finished. Fails as
 * cleave_array_destroy does, and with CLEAVE_ERR_INVALID for an array in Cleave's own memory. */
CLEAVE_API cleave_status cleave_slab_reclaim(cleave_view array);

/* As cleave_acquire, for any view that has slabs, but each rank gets only its own, and may write
 * what it likes there. The buffer's `origin` says where it lies in the array. Give it back with
 * cleave_release, before any call that waits for it. */
CLEAVE_API cleave_status cleave_slab_acquire(cleave_view view, cleave_mode mode,
                                             const cleave_buffer **buffer);

#endif
