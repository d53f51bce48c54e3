/* The index-map table. */
#include "core/index_map.h"

void index_map_init(index_map *map) {
    map->entries = NULL;
    list_init(&map->by_use);
}

void index_map_remove(index_map *map, index_entry *entry, list *removed) {
    if (map->entries)
        HASH_DEL(map->entries, entry);
    list_remove(&entry->link);
    list_append(removed, &entry->link);
}

static index_entry *lookup(const index_map *map, const index_key *key, size_t key_size) {
    index_entry *entry;
    HASH_FIND(hh, map->entries, key, key_size, entry);
    return entry;
}

index_entry *index_map_find(index_map *map, const index_key *key, size_t key_size, list *removed) {
    LIST_EACH (index_entry, entry, &map->by_use, link)
        if (entry->key->array_id == key->array_id && entry->key->version != key->version)
            index_map_remove(map, entry, removed);
    index_entry *found = lookup(map, key, key_size);
    if (found) {
        list_remove(&found->link);
        list_append(&map->by_use, &found->link);
    }
    return found;
}

bool index_map_add(index_map *map, index_entry *entry, list *removed) {
    if (lookup(map, entry->key, entry->key_size))
        return false;
    HASH_ADD_KEYPTR(hh, map->entries, entry->key, entry->key_size, entry);
    if (!HASH_WAS_ADDED(entry))
        return false;
    list_append(&map->by_use, &entry->link);
    if (HASH_COUNT(map->entries) > INDEX_MAP_LIMIT)
        index_map_remove(map, LIST_FIRST(&map->by_use, index_entry, link), removed);
    return true;
}

void index_map_forget(index_map *map, uint64_t array_id, list *removed) {
    LIST_EACH (index_entry, entry, &map->by_use, link)
        if (array_id == 0 || entry->key->array_id == array_id)
            index_map_remove(map, entry, removed);
}
