/* For tests of what is learned about kernels and links, and kept between runs. */
#ifndef CLEAVE_TESTS_MODELS_H
#define CLEAVE_TESTS_MODELS_H

#include "tests/support/harness.h"

/* A test whose models go to a folder of its own, $STARPU_PERF_MODEL_DIR, which starts empty. */
int models_setup(void **state);
int models_teardown(void **state);
#define MODELS_TEST(test) cmocka_unit_test_setup_teardown(test, models_setup, models_teardown)

/* The path of a model's file, until the next call. */
const char *model_path(const char *symbol);

/* Leaves in the folder what ten earlier runs would have: the kernel's time on each device. */
void teach_model(const char *devices, const cleave_kernel *kernel, int64_t bytes,
                 const double *seconds);

/* What a placer is told of each device, for the first task of a new runtime. Its argument has that
 * many bytes, whose only copy is on the first device. */
void probe_placement(const char *devices, const cleave_kernel *kernel, int64_t bytes,
                     cleave_candidate *candidates);

#endif
