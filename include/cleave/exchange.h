/* What exports through Arrow and DLPack have in common.
 *
 * An export holds the values that its views have at that point in program order, and stays valid
 * and unchanged until it is released: through later writes, eviction, and the destruction of its
 * arrays and runtime. The exception is memory that the caller bound, adopted or imported. That is
 * exported where it lies, so later writes show in it.
 *
 * Exporting waits until earlier writers have been issued. On a GPU it does not wait for them to
 * run; elsewhere it does. It fails as cleave_acquire does, and with CLEAVE_ERR_MEMORY if the data
 * does not fit the device's budget, against which it counts until it is released.
 *
 * The consumer must not write to it, and releases it once, after its last read has finished;
 * dlpack.h allows sooner. It may do so on any thread, in a kernel or in a CUDA callback. */
#ifndef CLEAVE_EXCHANGE_H
#define CLEAVE_EXCHANGE_H

#include <cleave/array.h>

/* Where an export is to lie, and whether it is a copy. */
typedef struct cleave_export_options {
    size_t size;
    /* Where the data is to lie, as CLEAVE_ON(device). Default: the view's home, else device 0.
     * To the consumer, an emu device's memory is the CPU's. */
    cleave_devices device;
    bool on_host; /* in host memory, even if the host is not listed */
    bool copy;    /* a dense copy that nothing else refers to, and that the consumer may write */
    /* Such a copy only if the view runs backwards, for consumers such as PyTorch that cannot take
     * negative strides. It is this wide so as to lie past the padding of older programs. */
    int64_t no_negative_strides;
    cleave_device_range device_range; /* in place of `device`: a range of one, with any number */
    /* Across ranks this must be set, and each exports only its slab (slab.h), in its own memory.
     * The call is then collective and blocking. Arrow's slabs are the rows whose first element in
     * the first column is at home on the rank; a stream's need not lie side by side. */
    int64_t slab;
} cleave_export_options;

/* A cleave_export_options with its size and the given members. */
#define CLEAVE_EXPORT(...)                                                                         \
    ((cleave_export_options){.size = sizeof(cleave_export_options), __VA_ARGS__})

#endif
