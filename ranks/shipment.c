/* Turns regions into the pieces of messages. */
#include "ranks/shipment.h"

#include "ranks/parcels.h"

/* A record in 16 dimensions has one axis more than a view may, so it is cut for that too. */
static cleave_status add_in_slabs(shipment_list *shipments, array_object *array, const region *r,
                                  shipment like) {
    int outermost = 0, axes = 0;
    for (int a = (int)r->axes - 1; a >= 0; a--)
        if (r->axis[a].count > 1) {
            outermost = a;
            axes++;
        }
    int64_t bytes = region_volume(r) * array->store.geometry.cell_size;
    if (axes == 0 || (bytes <= LARGEST_MESSAGE && axes <= CLEAVE_MAX_DIMS)) {
        like.view = array_region_view(array, r);
        return VECTOR_PUSH(shipments, like);
    }
    span whole = r->axis[outermost];
    int64_t slabs = min64(max64(ceil_div(bytes, LARGEST_MESSAGE), 2), whole.count);
    region slab;
    region_copy(&slab, r);
    for (int64_t i = 0; i < slabs; i++) {
        int64_t begin = even_cut(whole.count, slabs, i), end = even_cut(whole.count, slabs, i + 1);
        slab.axis[outermost] = span_make(whole.start + begin * whole.step, whole.step, end - begin);
        CLEAVE_TRY(add_in_slabs(shipments, array, &slab, like));
    }
    return CLEAVE_OK;
}

/* If the region starts in a part that is at home in one of the sender's private memories, and goes
 * beyond that, this moves the start from `rest` to `head`. */
static bool cut_off_first_part(const array_object *array, int from, region *rest, region *head) {
    const store *s = &array->store;
    int64_t first[REGION_MAX_AXES];
    for (int a = 0; a < rest->axes; a++)
        first[a] = rest->axis[a].start;
    int64_t part = partition_find(&s->partition, first);
    int home = partition_home(&s->partition, part);
    const device *d = home == NO_HOME ? NULL : &array->runtime->machine.devices[home];
    region box;
    if (!d || d->rank != from || d->kind == CLEAVE_DEVICE_HOST ||
        !partition_region(&s->partition, &s->geometry, part, &box))
        return false;
    for (int a = 0; a < rest->axes; a++) {
        span all = rest->axis[a];
        int64_t inside = ceil_div(max64(span_last(box.axis[a]) + 1 - all.start, 0), all.step);
        if (inside == 0 || inside >= all.count)
            continue;
        region_copy(head, rest);
        head->axis[a] = span_make(all.start, all.step, inside);
        rest->axis[a] = span_make(all.start + inside * all.step, all.step, all.count - inside);
        return true;
    }
    return false;
}

/* A piece that lies in one instance needs no gathering, so large parts go as pieces of their own.
 */
cleave_status shipments_add(shipment_list *shipments, array_object *array, const region *r,
                            int from, int to, int wanted) {
    const store *s = &array->store;
    int64_t bytes = region_volume(r) * s->geometry.cell_size;
    bool has_large_parts = bytes >= 2 * SMALL_PIECE && s->partition.split_count > 0 &&
                           bytes / partition_count_under(&s->partition, r) >= SMALL_PIECE;
    region rest, head;
    region_copy(&rest, r);
    while (has_large_parts && cut_off_first_part(array, from, &rest, &head))
        CLEAVE_TRY(shipments_add(shipments, array, &head, from, to, wanted));
    return add_in_slabs(shipments, array, &rest,
                        (shipment){.from = from, .to = to, .device = wanted});
}

static int compare_ways(const void *a, const void *b) {
    const shipment *x = a, *y = b;
    if (x->to != y->to || x->from != y->from)
        return x->to != y->to ? x->to - y->to : x->from - y->from;
    return (x->view.offset > y->view.offset) - (x->view.offset < y->view.offset);
}

void shipments_form(shipment_list *shipments, int64_t first) {
    if (first == shipments->count)
        return;
    shipment *begin = shipments->items + first, *end = shipments->items + shipments->count;
    qsort(begin, (size_t)(end - begin), sizeof *begin, compare_ways);
    int64_t bytes = 0;
    for (shipment *s = begin, *head = begin; s < end; s++) {
        if (s->to != head->to || s->from != head->from || head->pieces == MOST_PIECES ||
            bytes + shipment_bytes(s) > LARGEST_MESSAGE) {
            head = s;
            bytes = 0;
        }
        head->pieces++;
        bytes += shipment_bytes(s);
    }
}
