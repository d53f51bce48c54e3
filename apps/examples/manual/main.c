/* Runs the manual's excerpts. */
#include "manual.h"

#include <stdio.h>

cleave_status show(const char *label, cleave_view view) {
    cleave_view doubles = {0};
    const cleave_buffer *host;
    CLEAVE_TRY(cleave_cast(&doubles, view, CLEAVE_FLOAT64, NULL));
    CLEAVE_TRY(cleave_acquire(doubles, CLEAVE_IN, &host));
    printf("%s:", label);
    for (int64_t i = 0; i < host->count; i++)
        printf(" %g", *(double *)cleave_element(host, i));
    printf("\n");
    cleave_release(host);
    return cleave_array_destroy(doubles);
}

static cleave_status run_pages(cleave_runtime *rt) {
    CLEAVE_TRY(arrays_page(rt));
    CLEAVE_TRY(tasks_page(rt));
    CLEAVE_TRY(kernels_page(rt));
    CLEAVE_TRY(launch_page(rt));
    CLEAVE_TRY(sorting_page(rt));
    CLEAVE_TRY(dry_run_page(rt));
    return indexing_page(rt);
}

int main(void) {
    cleave_runtime *rt = NULL;
    cleave_status status = cleave_runtime_create(NULL, &rt);
    status = status == CLEAVE_OK ? run_pages(rt) : status;
    if (status != CLEAVE_OK)
        fprintf(stderr, "%s\n", cleave_error_message());
    return cleave_runtime_destroy(rt) != CLEAVE_OK || status != CLEAVE_OK;
}
