/* The index-map table. */
#include "core/index_map.h"
#include "tests/support/harness.h"

#include <stdlib.h>

#define KEY_SIZE (sizeof(index_key) + sizeof(int64_t))

typedef struct fixture {
    index_map map;
    list removed;
    index_entry entries[INDEX_MAP_LIMIT + 2];
    int used;
} fixture;

static int set_up(void **state) {
    fixture *f = *state = calloc(1, sizeof *f);
    index_map_init(&f->map);
    list_init(&f->removed);
    return 0;
}

static int tear_down(void **state) {
    fixture *f = *state;
    index_map_forget(&f->map, 0, &f->removed);
    bool is_empty = !f->map.entries && list_is_empty(&f->map.by_use);
    for (int i = 0; i < f->used; i++)
        free((void *)f->entries[i].key);
    free(f);
    return is_empty ? 0 : -1;
}

static index_key *make_key(uint64_t array_id, uint64_t version, int64_t word) {
    index_key *key = malloc(KEY_SIZE);
    *key = (index_key){array_id, version};
    key->words[0] = word;
    return key;
}

/* NULL if the map refused it. */
static index_entry *add(fixture *f, uint64_t array_id, uint64_t version, int64_t word) {
    index_entry *entry = &f->entries[f->used++];
    *entry = (index_entry){.key = make_key(array_id, version, word), .key_size = KEY_SIZE};
    return index_map_add(&f->map, entry, &f->removed) ? entry : NULL;
}

static index_entry *find(fixture *f, uint64_t array_id, uint64_t version, int64_t word) {
    index_key *key = make_key(array_id, version, word);
    index_entry *found = index_map_find(&f->map, key, KEY_SIZE, &f->removed);
    free(key);
    return found;
}

/* The next entry that was handed back, or NULL. */
static index_entry *take_removed(fixture *f) {
    if (list_is_empty(&f->removed))
        return NULL;
    index_entry *entry = LIST_FIRST(&f->removed, index_entry, link);
    list_remove(&entry->link);
    return entry;
}

static void the_whole_key_tells_entries_apart(void **state) {
    index_entry *first = add(*state, 1, 7, 0), *other_view = add(*state, 1, 7, 1);
    assert_true(first && other_view);
    assert_null(add(*state, 1, 7, 0));
    assert_ptr_equal(find(*state, 1, 7, 0), first);
    assert_ptr_equal(find(*state, 1, 7, 1), other_view);
    assert_null(find(*state, 1, 7, 2));
    assert_null(find(*state, 2, 7, 0));
    assert_null(take_removed(*state));
}

static void a_new_version_drops_only_that_arrays_entries(void **state) {
    index_entry *first = add(*state, 1, 7, 0), *second = add(*state, 1, 7, 1);
    index_entry *bystander = add(*state, 2, 7, 0);
    assert_null(find(*state, 1, 8, 0));
    assert_ptr_equal(take_removed(*state), first);
    assert_ptr_equal(take_removed(*state), second);
    assert_null(take_removed(*state));
    assert_null(find(*state, 1, 7, 0));
    assert_ptr_equal(find(*state, 2, 7, 0), bystander);
}

static void a_full_map_drops_the_least_recently_used(void **state) {
    fixture *f = *state;
    for (int word = 0; word < INDEX_MAP_LIMIT; word++)
        assert_non_null(add(f, 1, 7, word));
    assert_null(take_removed(f));
    assert_ptr_equal(find(f, 1, 7, 0), &f->entries[0]);
    assert_non_null(add(f, 1, 7, INDEX_MAP_LIMIT));
    assert_ptr_equal(take_removed(f), &f->entries[1]);
    assert_null(take_removed(f));
    assert_null(find(f, 1, 7, 1));
}

static void forgetting_an_array_leaves_the_others(void **state) {
    fixture *f = *state;
    index_entry *forgotten = add(f, 1, 7, 0), *kept = add(f, 2, 7, 0);
    index_map_forget(&f->map, 1, &f->removed);
    assert_ptr_equal(take_removed(f), forgotten);
    assert_null(take_removed(f));
    assert_null(find(f, 1, 7, 0));
    assert_ptr_equal(find(f, 2, 7, 0), kept);
}

#define MAP_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

UNIT_MAIN(MAP_TEST(the_whole_key_tells_entries_apart),
          MAP_TEST(a_new_version_drops_only_that_arrays_entries),
          MAP_TEST(a_full_map_drops_the_least_recently_used),
          MAP_TEST(forgetting_an_array_leaves_the_others))
