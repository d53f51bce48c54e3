/* Every decision here rests on what all ranks know, since all must make the same NCCL calls. */
#include "ranks/replicas.h"

#include "ranks/agreement.h"
#include "ranks/broadcast.h"
#include "ranks/directory.h"
#include "ranks/holders.h"
#include "ranks/homes.h"

/* Below these, the votes or the calls take longer than messages would. */
#define SMALLEST_BROADCAST MIB
#define SMALLEST_MEAN_PIECE (64 * KIB)

typedef VECTOR(broadcast_piece) piece_list;

/* Then it is so in any instance too. */
static bool is_contiguous(const geometry *g, const region *r) {
    int a = 0;
    while (a < r->axes && r->axis[a].count == 1)
        a++;
    for (int inner = a; inner < r->axes; inner++)
        if ((r->axis[inner].count > 1 && r->axis[inner].step != 1) ||
            (inner > a && r->axis[inner].count != g->extent[inner]))
            return false;
    return true;
}

static cleave_status add_piece(const region *cells, int from, void *context) {
    piece_list *pieces = context;
    broadcast_piece *last = pieces->count > 0 ? &pieces->items[pieces->count - 1] : NULL;
    broadcast_piece next = {.from = from};
    if (last && last->from == from && region_join(&last->cells, cells, &next.cells)) {
        *last = next;
        return CLEAVE_OK;
    }
    region_copy(&next.cells, cells);
    return VECTOR_PUSH(pieces, next);
}

static cleave_status find_pieces(const cluster *c, const array_object *array, const region *cells,
                                 piece_list *pieces) {
    MAP_EACH (piece, &array->holders, cells) {
        region common;
        if (piece_has(piece, tag_of_everyone(c)))
            continue;
        region_intersect(piece->node.region, cells, &common);
        CLEAVE_TRY(is_held_at_homes(c, piece)
                       ? homes_visit(c, array, &common, all_ranks(c), add_piece, pieces)
                       : add_piece(&common, named_holder(c, piece, 0), pieces));
    }
    return CLEAVE_OK;
}

static bool are_worth_it(const geometry *g, const piece_list *pieces) {
    int64_t bytes = 0;
    for (const broadcast_piece *p = pieces->items; p && p < pieces->items + pieces->count; p++) {
        if (!is_contiguous(g, &p->cells))
            return false;
        bytes += region_volume(&p->cells) * g->cell_size;
    }
    return bytes >= max64(SMALLEST_BROADCAST, pieces->count * SMALLEST_MEAN_PIECE);
}

void replicas_note_acquired_view(cleave_runtime *rt) {
    if (runtime_spans_ranks(rt))
        rt->cluster->transport.may_have_acquired_view = true;
}

/* Any thread may release a view, at any time, so the ranks must ask one another. */
static cleave_status agree_on_acquired_views(cluster *c) {
    int64_t has_one = false;
    runtime_lock(c->runtime);
    LIST_EACH (const hold, h, &c->runtime->holds.live, link)
        has_one |= h->task->action == TASK_HOLD;
    runtime_unlock(c->runtime);
    CLEAVE_TRY(agreement_reduce(c, "broadcasting a replica", CLEAVE_OK, &has_one, 1, WORDS_OR));
    c->transport.may_have_acquired_view = has_one;
    return CLEAVE_OK;
}

/* Nothing would give two runtimes' broadcasts the same order on all ranks (N11). */
static bool another_runtime_has_nccl(const cluster *c) {
    LIST_EACH (const cluster, other, agreement_clusters(), link)
        if (other != c && other->transport.nccl == COLLECTIVES_READY)
            return true;
    return false;
}

/* Joining blocks until all ranks do, so they first make sure that all can try. */
static cleave_status start_nccl(cluster *c) {
    machine *m = &c->runtime->machine;
    union {
        struct {
            communicator_name name;
            int64_t is_unable;
        };
        int64_t words[sizeof(communicator_name) / sizeof(int64_t) + 1];
    } all = {0};
    int toolkit, nccl;
    cuda_versions(&toolkit, &nccl);
    all.is_unable = c->position.rank == 0 ? !m->gpu->ops->name_job(m, &all.name)
                                          : nccl == 0 && !c->runtime->dry_run;
    CLEAVE_TRY(
        agreement_reduce(c, "starting NCCL", CLEAVE_OK, all.words, COUNT_OF(all.words), WORDS_OR));
    all.is_unable = all.is_unable || !m->gpu->ops->join_job(m, &all.name);
    CLEAVE_TRY(agreement_reduce(c, "starting NCCL", CLEAVE_OK, &all.is_unable, 1, WORDS_OR));
    c->transport.nccl = all.is_unable ? COLLECTIVES_UNAVAILABLE : COLLECTIVES_READY;
    return CLEAVE_OK;
}

/* A broadcast that waited for an acquired view would hold up all the later ones. */
static cleave_status broadcast_if_possible(cluster *c, array_object *array, const region *cells,
                                           const piece_list *pieces) {
    if (c->transport.may_have_acquired_view)
        CLEAVE_TRY(agree_on_acquired_views(c));
    if (c->transport.may_have_acquired_view || another_runtime_has_nccl(c))
        return CLEAVE_OK;
    if (c->transport.nccl == COLLECTIVES_UNTRIED)
        CLEAVE_TRY(start_nccl(c));
    if (c->transport.nccl != COLLECTIVES_READY)
        return CLEAVE_OK;
    CLEAVE_TRY(broadcast_submit(c, array, cells, pieces->items, pieces->count));
    runtime_lock(c->runtime);
    cleave_status status = map_assign(&array->holders, cells, tag_of_everyone(c));
    runtime_unlock(c->runtime);
    return status;
}

bool replicas_may_broadcast(const cluster *c, device_set devices) {
    const machine *m = &c->runtime->machine;
    return devices.count == m->count && m->job.of_kind[CLEAVE_DEVICE_CUDA] == m->count &&
           c->transport.nccl != COLLECTIVES_UNAVAILABLE;
}

cleave_status replicas_broadcast(cluster *c, const cleave_view *view) {
    cleave_runtime *rt = c->runtime;
    region cells;
    bool is_exact;
    if (!directory_cells(view, &cells, &is_exact))
        return CLEAVE_OK;
    array_object *array = array_of(view);
    const geometry *g = &array->store.geometry;
    int64_t bytes = region_volume(&cells) * g->cell_size;
    if (bytes < SMALLEST_BROADCAST || bytes > rt->machine.job.tightest->budget ||
        !is_contiguous(g, &cells))
        return CLEAVE_OK;
    piece_list pieces = {0};
    runtime_lock(rt);
    cleave_status status = find_pieces(c, array, &cells, &pieces);
    runtime_unlock(rt);
    if (status == CLEAVE_OK && are_worth_it(g, &pieces))
        status = broadcast_if_possible(c, array, &cells, &pieces);
    VECTOR_FREE(&pieces);
    return status;
}
