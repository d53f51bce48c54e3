/* The excerpts of docs/arrays.md. */
#include "manual.h"

#include <stdio.h>

static cleave_status views(cleave_runtime *rt) {
    cleave_array_spec spec = CLEAVE_ARRAY(.name = "a", .dtype = CLEAVE_INT32, CLEAVE_SHAPE(4, 6));
    cleave_view a;
    CLEAVE_TRY(cleave_array_create(rt, &spec, &a));
    CLEAVE_TRY(cleave_iota(a, cleave_int(0), cleave_int(1), NULL));

    int32_t corners[4]; /* 5, 0, 23, 18 */
    CLEAVE_TRY(cleave_read(cleave_index(a, "::3, ::-5"), corners, sizeof corners));
    CLEAVE_TRY(cleave_array_destroy(a));

    printf("corners: %d %d %d %d\n", corners[0], corners[1], corners[2], corners[3]);
    return CLEAVE_OK;
}

static cleave_status records(cleave_runtime *rt) {
    typedef struct {
        int32_t id;
        double mass;
    } body;
    cleave_member members[] = {CLEAVE_MEMBER(body, id, CLEAVE_INT32),
                               CLEAVE_MEMBER(body, mass, CLEAVE_FLOAT64)};
    const cleave_dtype *dtype;
    cleave_view bodies;
    CLEAVE_TRY(cleave_dtype_record(members, 2, sizeof(body), &dtype));
    cleave_status status =
        cleave_zeros(rt, &CLEAVE_ARRAY(.dtype = dtype, CLEAVE_SHAPE(4)), &bodies, NULL);
    cleave_dtype_release(dtype); /* the array has its own reference */
    CLEAVE_TRY(status);

    double mass = 2.5; /* bodies[2].mass = 2.5 */
    CLEAVE_TRY(cleave_write(cleave_field(cleave_at(bodies, 0, 2), "mass"), &mass, sizeof mass));

    return show("masses", cleave_field(bodies, "mass"));
}

static cleave_status repartition(cleave_runtime *rt) {
    cleave_view by_rows;
    CLEAVE_TRY(cleave_ones(rt, &CLEAVE_ARRAY(.dtype = CLEAVE_FLOAT32, CLEAVE_SHAPE(8, 8)), &by_rows,
                           NULL));

    cleave_view tiled;
    cleave_array_spec spec =
        CLEAVE_ARRAY(.dtype = CLEAVE_FLOAT32, CLEAVE_SHAPE(8, 8), .layout.tile = {4, 4});
    CLEAVE_TRY(cleave_array_create(rt, &spec, &tiled));
    CLEAVE_TRY(cleave_assign(tiled, by_rows, NULL));
    for (cleave_part tile = {0}; cleave_next_part(tiled, &tile);)
        printf("(%d, %d) on device %d\n", (int)tile.begin[0], (int)tile.begin[1], tile.device);

    return show("last row", cleave_at(tiled, 0, -1));
}

static cleave_status distance(cleave_view a, cleave_view b, cleave_view *result) {
    CLEAVE_SCOPE();
    cleave_view difference = {0}, square = {0}, root = {0};
    CLEAVE_TRY(cleave_subtract(&difference, a, b, NULL));
    CLEAVE_TRY(cleave_vecdot(&square, difference, difference, CLEAVE_ALL_AXES, NULL));
    CLEAVE_TRY(cleave_sqrt(&root, square, NULL));
    *result = cleave_keep(root);
    return CLEAVE_OK;
}

static cleave_status blocks(cleave_runtime *rt) {
    CLEAVE_SCOPE();
    cleave_view u = CLEAVE_NEW(rt, CLEAVE_FLOAT64, CLEAVE_SHAPE(4, 4, 4), .layout.grid_axes = 3);
    cleave_view v = cleave_new_like(u, NULL);
    CLEAVE_TRY(CLEAVE_FILL(u, 0.5, NULL));
    CLEAVE_TRY(CLEAVE_FILL(v, 2, NULL));

    cleave_view apart;
    CLEAVE_TRY(distance(u, v, &apart));
    return show("distance", cleave_new_axis(apart, 0));
}

static cleave_status balanced(cleave_runtime *rt) {
    CLEAVE_SCOPE();
    int64_t starts[] = {0, 6, 7, 8, 10, 12}; /* row 0 has half of the entries */
    cleave_view offsets = CLEAVE_NEW(rt, CLEAVE_INT64, CLEAVE_SHAPE(6));
    CLEAVE_TRY(cleave_write(offsets, starts, sizeof starts));
    cleave_layout by_entries = {.parts = 2, .balance = &offsets}; /* rows [0, 1) and [1, 5) */
    cleave_view y = CLEAVE_NEW(rt, CLEAVE_FLOAT64, CLEAVE_SHAPE(5), .layout = by_entries);

    CLEAVE_TRY(cleave_view_check(y));
    for (cleave_part part = {0}; cleave_next_part(y, &part);)
        printf("rows [%d, %d)\n", (int)part.begin[0], (int)part.end[0]);
    return CLEAVE_OK;
}

static cleave_status own_memory(cleave_runtime *rt) {
    static double values[] = {1, 2, 3};
    cleave_array_spec spec = CLEAVE_ARRAY(.dtype = CLEAVE_FLOAT64, CLEAVE_SHAPE(3));
    cleave_view x;
    CLEAVE_TRY(cleave_array_bind(rt, &spec, values, &x));
    CLEAVE_TRY(cleave_multiply(&x, x, x, NULL));
    CLEAVE_TRY(cleave_array_destroy(x)); /* waits; `values` is now 1, 4, 9 */

    printf("squares: %g %g %g\n", values[0], values[1], values[2]);
    return CLEAVE_OK;
}

cleave_status arrays_page(cleave_runtime *rt) {
    CLEAVE_TRY(views(rt));
    CLEAVE_TRY(records(rt));
    CLEAVE_TRY(repartition(rt));
    CLEAVE_TRY(blocks(rt));
    CLEAVE_TRY(balanced(rt));
    return own_memory(rt);
}
