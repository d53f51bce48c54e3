/* Makes one array of the ranks' slabs: each rank lists its parts, and all put the lists together.
 */
#include "runtime/slab.h"

#include "core/device_range.h"
#include "core/fork.h"
#include "core/options.h"
#include "core/shape.h"
#include "ranks/agreement.h"
#include "runtime/borrow.h"
#include "scheduler/graph/dry_run.h"

#include <cleave/ranks.h>
#include <cleave/slab.h>

#include <inttypes.h>

#define JOINING "joining slabs"

typedef struct slab_summary {
    uint64_t digest; /* of what must be the same on all ranks */
    int64_t parts;
    int32_t is_on_devices, is_read_only;
} slab_summary;

typedef struct slab_part {
    int64_t length, device; /* counted from its rank's first */
} slab_part;

typedef struct joining {
    cleave_runtime *runtime;
    int rank, ranks;
    cleave_array_spec spec;
    slab_memory memory;
    VECTOR(cleave_share) own; /* without empty ones */
    slab_summary *summaries;
    int64_t slots; /* in `parts`, for each rank */
    slab_part *parts;
    cleave_share *shares;
} joining;

static cleave_status share_out(joining *j, int64_t length) {
    const cleave_layout *layout = &j->spec.layout;
    cleave_device_range devices = cleave_rank_devices(j->runtime, j->rank);
    int64_t parts = layout->parts != 0 ? layout->parts : devices.count;
    if (layout->parts == CLEAVE_PER_WORKER)
        parts = j->runtime->machine.gpu ? devices.count
                                        : max64(devices.count, j->runtime->placement.workers);
    if (layout->shares || parts < 0)
        return FAIL(CLEAVE_ERR_INVALID,
                    "a slab in host memory takes a number of parts, and no shares");
    parts = min64(parts, length);
    for (int64_t i = 0; i < parts; i++) {
        cleave_share share = {devices.first + (int)(i * devices.count / parts),
                              even_cut(length, parts, i + 1) - even_cut(length, parts, i)};
        CLEAVE_TRY(VECTOR_PUSH(&j->own, share));
    }
    return CLEAVE_OK;
}

static cleave_status take_shares(joining *j, int64_t length) {
    const cleave_layout *layout = &j->spec.layout;
    int64_t left = length;
    for (int64_t i = 0; layout->shares && i < layout->parts; i++) {
        const cleave_share *share = &layout->shares[i];
        if (!range_has(cleave_rank_devices(j->runtime, j->rank), share->device))
            return FAIL(CLEAVE_ERR_INVALID,
                        "share %" PRId64 " names device %d, which is not one of rank %d's", i,
                        share->device, j->rank);
        left = share->length < 0 || left < 0 ? -1 : left - share->length;
        if (share->length > 0)
            CLEAVE_TRY(VECTOR_PUSH(&j->own, *share));
    }
    if (left != 0)
        return FAIL(CLEAVE_ERR_INVALID,
                    "the shares of rank %d's slab do not add up to its length, %" PRId64, j->rank,
                    length);
    return CLEAVE_OK;
}

static cleave_status read_spec(joining *j, const cleave_array_spec *given,
                               const cleave_view *output) {
    cleave_array_spec *spec = &j->spec;
    const cleave_layout *layout = &spec->layout;
    int64_t bytes;
    if (!given || !output)
        return FAIL(CLEAVE_ERR_INVALID, "a slab needs a spec and an output");
    CLEAVE_TRY(options_read(spec, sizeof *spec, given, "cleave_array_spec"));
    if (!spec->dtype || spec->ndim < 1)
        return FAIL(CLEAVE_ERR_INVALID, "a slab needs a dtype and at least one axis");
    CLEAVE_TRY(shape_check(spec->ndim, spec->shape, cleave_dtype_size(spec->dtype), &bytes));
    CLEAVE_TRY(shape_resolve_axis(spec->ndim, &spec->layout.axis));
    if (spec->padding != 0)
        return FAIL(CLEAVE_ERR_INVALID, "a slab is dense, and has no padding or ghost cells");
    if (layout->replicated || layout->block || layout->tile[0] || layout->tile[1] ||
        layout->devices || layout->grid_axes || layout->balance || spec->device_range.count)
        return FAIL(CLEAVE_ERR_INVALID, "a slab's layout has only an axis, and parts or shares");
    int64_t length = spec->shape[layout->axis];
    return j->memory.is_on_devices ? take_shares(j, length) : share_out(j, length);
}

static uint64_t digest_of(const cleave_array_spec *spec) {
    const int64_t words[] = {spec->ndim, spec->fortran_order, spec->layout.axis,
                             cleave_dtype_size(spec->dtype), spec->release != NULL};
    uint64_t digest = 0;
    for (int i = 0; i < COUNT_OF(words); i++)
        digest = scramble(digest + 1) + (uint64_t)words[i];
    for (int d = 0; d < spec->ndim; d++)
        digest = scramble(digest + 1) + (d == spec->layout.axis ? 0 : (uint64_t)spec->shape[d]);
    for (const char *name = cleave_dtype_name(spec->dtype); *name; name++)
        digest = scramble(digest + 1) + (uint64_t)*name;
    return digest;
}

static cleave_status all_gather(const joining *j, cleave_status status, void *records,
                                size_t size) {
    const cluster *c = j->runtime->cluster;
    cleave_status agreed = c ? agreement_all_gather(c, JOINING, status, records, size) : status;
    return agreed != CLEAVE_OK ? agreed : status;
}

/* An empty slab is in no kind of memory. */
static cleave_status compare_summaries(joining *j) {
    const slab_summary *first = NULL;
    j->slots = 1;
    for (const slab_summary *s = j->summaries; s < j->summaries + j->ranks; s++) {
        if (s->digest != j->summaries->digest)
            return FAIL(CLEAVE_ERR_INVALID,
                        "the slabs of ranks 0 and %td differ in their dtype, order or axis, in "
                        "their length on another axis, or in having a release callback",
                        s - j->summaries);
        first = first || s->parts == 0 ? first : s;
        if (s->parts > 0 && s->is_on_devices != first->is_on_devices)
            return FAIL(CLEAVE_ERR_UNSUPPORTED,
                        "of the slabs of ranks %td and %td, one is on a device and one on the host",
                        first - j->summaries, s - j->summaries);
        j->slots = max64(j->slots, s->parts);
        j->memory.is_read_only |= s->is_read_only;
    }
    j->memory.is_on_devices = first && first->is_on_devices;
    return CLEAVE_OK;
}

static cleave_status gather_parts(joining *j, cleave_status status) {
    j->summaries = calloc((size_t)j->ranks, sizeof *j->summaries);
    if (status == CLEAVE_OK && !j->summaries)
        status = out_of_memory();
    if (status == CLEAVE_OK)
        j->summaries[j->rank] = (slab_summary){digest_of(&j->spec), j->own.count,
                                               j->memory.is_on_devices, j->memory.is_read_only};
    CLEAVE_TRY(all_gather(j, status, j->summaries, sizeof *j->summaries));
    CLEAVE_TRY(compare_summaries(j));

    j->parts = calloc((size_t)(j->ranks * j->slots), sizeof *j->parts);
    j->shares = calloc((size_t)(j->ranks * j->slots), sizeof *j->shares);
    status = j->parts && j->shares ? CLEAVE_OK : out_of_memory();
    int first_device = cleave_rank_devices(j->runtime, j->rank).first;
    for (int64_t i = 0; i < j->own.count && status == CLEAVE_OK; i++)
        j->parts[j->rank * j->slots + i] =
            (slab_part){j->own.items[i].length, j->own.items[i].device - first_device};
    return all_gather(j, status, j->parts, (size_t)j->slots * sizeof *j->parts);
}

static cleave_status create_whole(joining *j, cleave_view *array) {
    int64_t count = 0, length = 0;
    for (int rank = 0; rank < j->ranks; rank++) {
        int first_device = cleave_rank_devices(j->runtime, rank).first;
        for (int64_t i = 0; i < j->summaries[rank].parts; i++) {
            slab_part part = j->parts[rank * j->slots + i];
            j->shares[count++] = (cleave_share){first_device + (int)part.device, part.length,
                                                rank == j->rank ? j->own.items[i].data : NULL};
            if (__builtin_add_overflow(length, part.length, &length))
                return FAIL(CLEAVE_ERR_INVALID, "the slabs are too long together");
        }
    }
    j->spec.shape[j->spec.layout.axis] = length;
    j->spec.layout.shares = j->shares;
    j->spec.layout.parts = max64(count, 1);
    CLEAVE_TRY(borrow_array(j->runtime, &j->spec,
                            j->memory.is_on_devices ? LENT_SHARES : LENT_HOST_SLAB,
                            j->memory.on_host, array));
    array_of(array)->is_read_only = j->memory.is_read_only;
    return CLEAVE_OK;
}

cleave_status slab_join(cleave_runtime *rt, const cleave_array_spec *spec, slab_memory memory,
                        cleave_view *array) {
    CLEAVE_TRY(fork_check());
    if (!rt)
        return FAIL(CLEAVE_ERR_INVALID, "the runtime is NULL");
    CLEAVE_TRY(runtime_check_may_wait(JOINING));
    if (rt->dry_run && rt->cluster)
        dry_run_assume(rt, "every rank's slab is as long as this one's");
    joining j = {rt, cleave_rank(rt), cleave_rank_count(rt), .memory = memory};
    cleave_status status = gather_parts(&j, read_spec(&j, spec, array));
    if (status == CLEAVE_OK)
        status = create_whole(&j, array);
    VECTOR_FREE(&j.own);
    free(j.summaries);
    free(j.parts);
    free(j.shares);
    return status;
}

cleave_status cleave_slab_bind(cleave_runtime *rt, const cleave_array_spec *spec, void *data,
                               cleave_view *array) {
    return slab_join(rt, spec, (slab_memory){.on_host = data}, array);
}

cleave_status cleave_slab_adopt(cleave_runtime *rt, const cleave_array_spec *spec,
                                cleave_view *array) {
    return slab_join(rt, spec, (slab_memory){.is_on_devices = true}, array);
}
