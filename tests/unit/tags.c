/* The tags of messages between ranks. */
#include "ranks/tags.h"
#include "tests/support/harness.h"

static void a_tag_tells_the_padded_size(void **state) {
    (void)state;
    int64_t last_tag = -1, last_padded = -1;
    OK(tags_open(1));
    for (int64_t size = 0; size <= LARGEST_SMALL_MESSAGE; size += 1 + size / 97) {
        tags_begin_epoch(0);
        int64_t tag = tags_for_send(0, size), padded = tags_padded_size(size);
        assert_in_range(padded - size, 0, max64(255, size / 8));
        assert_true(padded == last_padded ? tag == last_tag : tag > last_tag);
        last_tag = tag;
        last_padded = padded;
    }
    assert_int_equal(tags_padded_size(LARGEST_SMALL_MESSAGE), LARGEST_SMALL_MESSAGE);
    tags_begin_epoch(0);
    int64_t large = tags_for_send(0, ANY_LARGE_SIZE);
    assert_true(large > tags_channel(last_tag, TAG_CHANNELS - 1));
    assert_true(tags_for_broadcast() > tags_channel(large, TAG_CHANNELS - 1));
    tags_begin_epoch(0);
    assert_int_equal(tags_for_send(0, INT64_C(1) << 40), large);
    tags_close();
}

/* More epochs than there are numbers begin while the first message is on its way. */
static void a_tag_is_reused_only_after_its_message_has_arrived(void **state) {
    (void)state;
    int64_t tags[200];
    OK(tags_open(2));
    for (int i = 0; i < COUNT_OF(tags); i++) {
        tags_begin_epoch(tags_busy_epochs());
        tags[i] = tags_for_receive(1, 8);
        tags_hold(tags[i]);
        assert_int_equal(tags_for_send(1, 8), tags[i]);
        for (int earlier = 0; earlier < i; earlier++)
            assert_int_not_equal(tags[earlier], tags[i]);
    }
    for (int i = 0; i < COUNT_OF(tags); i++)
        tags_release(tags[i]);
    tags_begin_epoch(tags_busy_epochs());
    assert_int_equal(tags_for_send(1, 8), tags[0]);
    tags_close();
}

UNIT_MAIN(cmocka_unit_test(a_tag_tells_the_padded_size),
          cmocka_unit_test(a_tag_is_reused_only_after_its_message_has_arrived))
