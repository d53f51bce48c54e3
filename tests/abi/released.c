/* Today's headers and shared library keep the released interface, which release_0_1.inc lists.
 *
 * A constant, layout or signature that differs stops this file from compiling. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <cleave/arrow.h>
#include <cleave/cleave.h>
#include <cleave/dlpack.h>

#include <dlfcn.h>
#include <string.h>

#define RELEASED_NODE "CLEAVE_0"
#define KEPT(condition, what) _Static_assert(condition, what " differs from the release");
#define HAS_TYPE(thing, ...) __builtin_types_compatible_p(__typeof__(thing), __VA_ARGS__)

#define CONSTANT(name, value) KEPT((int64_t)(name) == (value), #name)
#define FIXED_STRUCT(name, size) KEPT(sizeof(name) == (size), #name)
#define GROWING_STRUCT(name, size) KEPT(sizeof(name) >= (size), #name)
#define MEMBER(parent, name, offset, ...)                                                          \
    KEPT(offsetof(parent, name) == (offset) && HAS_TYPE(((parent *)0)->name, __VA_ARGS__),         \
         #parent "." #name)
#define TYPE(name, ...) KEPT(HAS_TYPE(name, __VA_ARGS__), #name)
#define FUNCTION(name, ...) KEPT(HAS_TYPE(name, __VA_ARGS__), #name)
#include "release_0_1.inc"

#undef CONSTANT
#undef FIXED_STRUCT
#undef GROWING_STRUCT
#undef MEMBER
#undef TYPE
#undef FUNCTION
#define CONSTANT(...)
#define FIXED_STRUCT(...)
#define GROWING_STRUCT(...)
#define MEMBER(...)
#define TYPE(...)

static const char *const released_functions[] = {
#define FUNCTION(name, ...) #name,
#include "release_0_1.inc"
#undef FUNCTION
#define FUNCTION(...)
};

/* That is how a program that was linked against the release looks for them. */
static void each_function_is_in_the_released_node(void **state) {
    (void)state;
    assert_non_null(cleave_version());
    for (size_t i = 0; i < sizeof released_functions / sizeof(char *); i++)
        if (!dlvsym(RTLD_DEFAULT, released_functions[i], RELEASED_NODE))
            fail_msg("%s@" RELEASED_NODE " is missing", released_functions[i]);
}

/* An inline function that is not static may use nothing that is. */
inline cleave_devices only(int device) {
    return CLEAVE_ON(device);
}
extern cleave_devices only(int device);

static void the_special_values_are_kept(void **state) {
    (void)state;
    assert_int_equal((intptr_t)CLEAVE_NO_STREAM, -1); // NOLINT(performance-no-int-to-ptr)
    assert_int_equal(CLEAVE_ON(63), UINT64_C(1) << 63);
    KEPT(CLEAVE_ON(3) == 8, "CLEAVE_ON as a constant expression")
    int device = 63;
    assert_int_equal(CLEAVE_ON(device++), UINT64_C(1) << 63);
    assert_int_equal(CLEAVE_ON(device++), 0);
    assert_int_equal(device, 65);
    assert_int_equal(only(device - 60), 32);
    const bool is_second = device > 0; /* whose range must not draw a warning */
    assert_int_equal(CLEAVE_ON(is_second), 2);
}

#if __has_builtin(__builtin_clear_padding)
/* A struct's released bytes: not zero where a member lies today, unless a released one does. */
typedef struct footprint {
    const char *name;
    size_t size;
    unsigned char bytes[4096];
} footprint;

static void check_footprint(const footprint *f) {
    for (size_t at = 0; at < f->size; at++)
        if (f->bytes[at] != 0)
            fail_msg("a member of %s lies at byte %zu, which older programs leave undefined",
                     f->name, at);
}

static void no_new_member_lies_in_released_padding(void **state) {
    footprint f = {0};
    (void)state;
#undef FIXED_STRUCT
#undef GROWING_STRUCT
#undef MEMBER
#define FIXED_STRUCT(type, released_size)                                                          \
    {                                                                                              \
        check_footprint(&f);                                                                       \
        type filled;                                                                               \
        memset(&filled, 0xff, sizeof filled);                                                      \
        __builtin_clear_padding(&filled);                                                          \
        f = (footprint){#type, released_size};                                                     \
        memcpy(f.bytes, &filled, released_size);                                                   \
    }
#define GROWING_STRUCT FIXED_STRUCT
#define MEMBER(parent, name, offset, ...) memset(f.bytes + (offset), 0, sizeof(__VA_ARGS__));
#include "release_0_1.inc"
    check_footprint(&f);
}
#else
static void no_new_member_lies_in_released_padding(void **state) {
    (void)state;
    skip(); /* only GCC can tell padding from members */
}
#endif

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_function_is_in_the_released_node),
                                       cmocka_unit_test(the_special_values_are_kept),
                                       cmocka_unit_test(no_new_member_lies_in_released_padding)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
