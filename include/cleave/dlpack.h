/* Exchange through DLPack. The structs are only declared here: take them from DLPack's header. */
#ifndef CLEAVE_DLPACK_H
#define CLEAVE_DLPACK_H

#include <cleave/exchange.h>

struct DLManagedTensor;
struct DLManagedTensorVersioned;

/* Below, `stream` is a cudaStream_t of the data's GPU, or of any GPU for pinned and managed memory,
 * and is ignored for other memory. NULL is CUDA's default stream: for pinned and managed memory,
 * the current GPU's. This value asks for no ordering. Python's `stream` values mean the same. */
#define CLEAVE_NO_STREAM ((void *)(intptr_t)-1)

/* Exports booleans or numbers as exchange.h describes, and makes the later work on `stream` wait
 * for them. The caller calls the tensor's deleter, once its last read has finished or is enqueued
 * on `stream`, which need not outlive the tensor. It is flagged read-only, unless it is a copy: one
 * is made only on request, or for a field whose strides are not whole elements. */
CLEAVE_API cleave_status cleave_dlpack_export(cleave_view view, void *stream,
                                              const cleave_export_options *options,
                                              struct DLManagedTensorVersioned **tensor);

/* The same with the struct from before DLPack 1.0, which cannot say that it is read-only. Ask for
 * a copy if the consumer may write. */
CLEAVE_API cleave_status cleave_dlpack_export_legacy(cleave_view view, void *stream,
                                                     const cleave_export_options *options,
                                                     struct DLManagedTensor **tensor);

/* Gives a view of a new array in the tensor's memory, for the caller to destroy. Tasks that use it
 * wait for what has been enqueued on `stream` so far. Their writes reach that memory by the time
 * the deleter is called, and are refused if the tensor is read-only or its elements overlap.
 * Misaligned elements are copied instead.
 *
 * Cleave owns the tensor from this call on, even if it fails. It calls the deleter once, from any
 * thread, when nothing uses the memory. Fails with CLEAVE_ERR_FORMAT for a malformed tensor, and
 * with CLEAVE_ERR_UNSUPPORTED for a version, type or device that the runtime lacks. */
CLEAVE_API cleave_status cleave_dlpack_import(cleave_runtime *runtime,
                                              struct DLManagedTensorVersioned *tensor, void *stream,
                                              cleave_view *view);
CLEAVE_API cleave_status cleave_dlpack_import_legacy(cleave_runtime *runtime,
                                                     struct DLManagedTensor *tensor, void *stream,
                                                     cleave_view *view);

/* The same for each rank's own tensor, which must be contiguous in C order. They become the slabs
 * (slab.h) of one array, joined along axis 0, which is read-only if any of them is. Collective and
 * blocking, and it fails on all ranks or on none. In a single process it is a plain import. */
CLEAVE_API cleave_status cleave_dlpack_import_slab(cleave_runtime *runtime,
                                                   struct DLManagedTensorVersioned *tensor,
                                                   void *stream, cleave_view *view);
CLEAVE_API cleave_status cleave_dlpack_import_slab_legacy(cleave_runtime *runtime,
                                                          struct DLManagedTensor *tensor,
                                                          void *stream, cleave_view *view);

#endif
