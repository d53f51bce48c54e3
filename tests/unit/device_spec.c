/* The text that names devices. */
#include "device/spec.h"
#include "tests/support/harness.h"

static cleave_status two_gpus(int *count) {
    *count = 2;
    return CLEAVE_OK;
}

static cleave_status no_gpus(int *count) {
    *count = 0;
    return cleave_fail(CLEAVE_ERR_DEVICE, "no driver");
}

/* `expected` has a character for each device: h, e, or a GPU's number. */
static void check_devices(const char *spec, gpu_counter count_gpus, const char *expected) {
    device_list list;
    char text[CLEAVE_MAX_DEVICES + 1] = "";
    OK(device_spec_parse(spec, count_gpus, &list));
    for (int i = 0; i < list.count; i++)
        text[i] = (char)(list.items[i].kind == CLEAVE_DEVICE_HOST  ? 'h'
                         : list.items[i].kind == CLEAVE_DEVICE_EMU ? 'e'
                                                                   : '0' + list.items[i].ordinal);
    assert_string_equal(text, expected);
}

static void specs_list_their_devices_in_order(void **state) {
    (void)state;
    check_devices("auto", two_gpus, "01");
    check_devices("auto", no_gpus, "h");
    check_devices("cuda:1,0,0", two_gpus, "100");
    check_devices("emu+cuda+host", two_gpus, "e01h");
    /* Without a counter, since these must not wake the driver. */
    check_devices("host", NULL, "h");
    check_devices("emu:3+host", NULL, "eeeh");
}

static void malformed_specs_are_refused_before_looking_for_gpus(void **state) {
    (void)state;
    const char *malformed[] = {"",      "gpu",     "hosts",   "host+",  "+host",     "emu:",
                               "emu:0", "emu:-1",  "emu: 2",  "emu:2x", "cuda:",     "cuda:0,",
                               "CUDA",  "cuda:-1", "emu:1,2", "host:1", "auto+host", "cuda+"};
    device_list list;
    for (int i = 0; i < COUNT_OF(malformed); i++)
        FAILS(device_spec_parse(malformed[i], NULL, &list), CLEAVE_ERR_INVALID, malformed[i]);
    FAILS(device_spec_parse("host+emu+host", NULL, &list), CLEAVE_ERR_INVALID, "twice");
}

static void missing_and_surplus_devices_are_refused(void **state) {
    (void)state;
    device_list list;
    FAILS(device_spec_parse("cuda", no_gpus, &list), CLEAVE_ERR_DEVICE, "no driver");
    FAILS(device_spec_parse("cuda:0,2", two_gpus, &list), CLEAVE_ERR_DEVICE, "no GPU 2");
    FAILS(device_spec_parse("cuda:4294967296", two_gpus, &list), CLEAVE_ERR_DEVICE, "no GPU");
    FAILS(device_spec_parse("emu:99999999999999999999", NULL, &list), CLEAVE_ERR_INVALID, "64");
    FAILS(device_spec_parse("emu:63+cuda", two_gpus, &list), CLEAVE_ERR_INVALID, "64");
    OK(device_spec_parse("emu:62+cuda", two_gpus, &list));
    assert_int_equal(list.count, CLEAVE_MAX_DEVICES);
}

static cleave_status count_five(int *count) {
    *count = 5;
    return CLEAVE_OK;
}

/* As digits: a 9, the ordinals that one process keeps (8 for no GPU), and how many share them. */
static int share_of(const char *spec, int process, int processes) {
    device_list list;
    int digits = 9;
    OK(device_spec_parse(spec, count_five, &list));
    device_list_share(&list, process, processes);
    for (int i = 0; i < list.count; i++)
        digits = digits * 10 + (list.items[i].ordinal < 0 ? 8 : list.items[i].ordinal);
    return digits * 10 + list.gpu_sharers;
}

static void processes_share_out_the_gpus(void **state) {
    (void)state;
    assert_int_equal(share_of("cuda", 0, 2), 90121);
    assert_int_equal(share_of("host+cuda", 1, 2), 98341);
    assert_int_equal(share_of("cuda:3,1", 2, 3), 932);
    assert_int_equal(share_of("cuda:3,1", 1, 3), 911);
    assert_int_equal(share_of("emu:2", 1, 3), 9880);
}

UNIT_MAIN(cmocka_unit_test(processes_share_out_the_gpus),
          cmocka_unit_test(specs_list_their_devices_in_order),
          cmocka_unit_test(malformed_specs_are_refused_before_looking_for_gpus),
          cmocka_unit_test(missing_and_surplus_devices_are_refused))
