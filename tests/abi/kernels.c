/* What kernel.h compiles into programs, which later libraries must go on understanding.
 *
 * A constant or layout that differs stops this file from compiling. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <cleave/kernel.h>

#include <string.h>

#define KEPT(thing, value) _Static_assert((thing) == (value), #thing " has changed");
#define AT(type, member, offset) KEPT(offsetof(cleave_##type##_, member), offset)
#define SIZE(type, size) KEPT(sizeof(cleave_##type##_), size)

// clang-format off
KEPT(CLEAVE_MOST_ARGUMENTS_, 16) KEPT(CLEAVE_MOST_AXES_, 4) KEPT(CLEAVE_BLOCK_THREADS_, 256)
KEPT(CLEAVE_MOST_TABLE_BYTES_, 32768)
KEPT(CLEAVE_ROLE_IN_, 1) KEPT(CLEAVE_ROLE_OUT_, 2) KEPT(CLEAVE_ROLE_INOUT_, 3)
KEPT(CLEAVE_ROLE_STREAMED_, 4) KEPT(CLEAVE_ROLE_OVER_, 5) KEPT(CLEAVE_ROLE_SUM_, 6)
KEPT(CLEAVE_ROLE_PROD_, 7) KEPT(CLEAVE_ROLE_MIN_, 8) KEPT(CLEAVE_ROLE_MAX_, 9)
SIZE(parameter, 48) AT(parameter, type, 8) AT(parameter, role, 16) AT(parameter, kind, 20)
    AT(parameter, item_size, 24) AT(parameter, alignment, 32) AT(parameter, has_options, 40)
AT(signature, name, 8) AT(signature, dims, 16) AT(signature, parameters, 24)
    AT(signature, values_size, 32)
SIZE(given, 16) AT(given, options, 8)
AT(bounds, checks_left, 0)
SIZE(operand, 112) AT(operand, strides, 8) AT(operand, shape, 40) AT(operand, bounds, 72)
    AT(operand, count, 80) AT(operand, identity, 88) AT(operand, shared_at, 96)
    AT(operand, partials, 104)
SIZE(box, 48) AT(box, end, 24)
AT(loops, unit, 8) AT(loops, native, 16) AT(loops, avx2, 24) AT(loops, avx512, 32)
SIZE(sweep, 96) AT(sweep, shifts, 48) AT(sweep, depth, 60) AT(sweep, tiles, 64)
    AT(sweep, tile_count, 76) AT(sweep, blocks, 80) AT(sweep, shared_bytes, 84)
    AT(sweep, is_plain, 88) AT(sweep, has_partials, 89)
KEPT(offsetof(cleave_total, accumulate), 8)

static void a_kernel_from_a_later_header_is_refused(void **state) {
    // clang-format on
    (void)state;
    const cleave_signature_ later = {sizeof later + 8, "later"};
    assert_int_equal(cleave_kernel_launch_(&later, NULL, NULL, NULL, NULL), CLEAVE_ERR_UNSUPPORTED);
    assert_non_null(strstr(cleave_error_message(), "kernel 'later': it was compiled for a later"));
    assert_int_equal(cleave_kernel_run_(&(cleave_call){0}, &later, NULL), CLEAVE_ERR_UNSUPPORTED);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_kernel_from_a_later_header_is_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
