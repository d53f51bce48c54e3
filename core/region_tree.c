/* The tree that finds overlapping regions. */
#include "core/region_tree.h"

static int bounded_axes(const region *r) {
    return (int)min64(r->axes, TREE_AXES);
}

/* Returns whether the box changed. */
static bool refresh_box(tree_node *node) {
    bool changed = false;
    for (int a = 0; a < bounded_axes(node->region); a++) {
        int64_t low = node->region->axis[a].start, high = span_last(node->region->axis[a]);
        for (int side = 0; side < 2; side++)
            if (node->child[side]) {
                low = min64(low, node->child[side]->subtree.low[a]);
                high = max64(high, node->child[side]->subtree.high[a]);
            }
        changed |= low != node->subtree.low[a] || high != node->subtree.high[a];
        node->subtree.low[a] = low;
        node->subtree.high[a] = high;
    }
    return changed;
}

static void refresh_upwards(tree_node *node) {
    while (node && refresh_box(node))
        node = node->parent;
}

static tree_node **link_to(region_tree *tree, const tree_node *node) {
    return node->parent ? &node->parent->child[node->parent->child[1] == node] : &tree->root;
}

static void rotate_up(region_tree *tree, tree_node *node) {
    tree_node *parent = node->parent;
    int side = parent->child[1] == node;
    *link_to(tree, parent) = node;
    node->parent = parent->parent;
    parent->child[side] = node->child[!side];
    if (parent->child[side])
        parent->child[side]->parent = parent;
    node->child[!side] = parent;
    parent->parent = node;
    node->subtree = parent->subtree;
    refresh_box(parent);
}

static bool starts_before(const region *a, const region *b) {
    for (int i = 0; i < a->axes; i++)
        if (a->axis[i].start != b->axis[i].start)
            return a->axis[i].start < b->axis[i].start;
    return false;
}

void tree_insert(region_tree *tree, tree_node *node, const region *r) {
    *node = (tree_node){.region = r, .weight = scramble(++tree->insertions)};
    tree_node **link = &tree->root;
    while (*link) {
        node->parent = *link;
        link = &node->parent->child[!starts_before(r, node->parent->region)];
    }
    *link = node;
    refresh_box(node);
    refresh_upwards(node->parent);
    while (node->parent && node->weight > node->parent->weight)
        rotate_up(tree, node);
    tree->count++;
}

void tree_remove(region_tree *tree, tree_node *node) {
    while (node->child[0] && node->child[1])
        rotate_up(tree, node->child[node->child[1]->weight > node->child[0]->weight]);
    tree_node *heir = node->child[node->child[0] == NULL];
    *link_to(tree, node) = heir;
    if (heir)
        heir->parent = node->parent;
    refresh_upwards(node->parent);
    tree->count--;
}

static bool subtree_may_overlap(const tree_node *node, const region *query) {
    if (!node)
        return false;
    for (int a = 0; a < bounded_axes(query); a++)
        if (query->axis[a].start > node->subtree.high[a] ||
            span_last(query->axis[a]) < node->subtree.low[a])
            return false;
    return true;
}

static tree_node *first_within(tree_node *node, const region *query) {
    for (; subtree_may_overlap(node, query); node = node->child[1]) {
        tree_node *found = first_within(node->child[0], query);
        if (found)
            return found;
        if (region_overlaps(node->region, query))
            return node;
    }
    return NULL;
}

tree_node *tree_first(const region_tree *tree, const region *query) {
    return first_within(tree->root, query);
}

tree_node *tree_next(tree_node *node, const region *query) {
    for (;;) {
        tree_node *found = first_within(node->child[1], query);
        if (found)
            return found;
        while (node->parent && node->parent->child[1] == node)
            node = node->parent;
        node = node->parent;
        if (!node || node->region->axis[0].start > span_last(query->axis[0]))
            return NULL;
        if (region_overlaps(node->region, query))
            return node;
    }
}
