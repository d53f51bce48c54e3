/* Finds where the lanes that a branch parts come together again: at its immediate post-dominator,
 * the first instruction that lies on every way to the kernel's end. */
#include "tests/double/ptx/program.h"

namespace cuda_double::ptx {

namespace {

using graph = std::vector<std::vector<int>>;

/* The node after the last instruction is the end. Early exits lead nowhere. */
graph successors_of(const std::vector<instruction> &code) {
    const int end = int(code.size());
    graph successors(code.size() + 1);
    for (int at = 0; at < end; at++) {
        const instruction &i = code[at];
        bool leaves = i.kind == flow::branch || i.kind == flow::finish || i.kind == flow::exit;
        successors[at] = i.targets;
        if (!leaves || i.guard != reg_sink)
            successors[at].push_back(at + 1);
        else if (i.kind == flow::finish)
            successors[at].push_back(end);
    }
    return successors;
}

/* The nodes that reach the end, in the post-order of a search backwards from it. */
std::vector<int> order_from_end(const graph &successors) {
    graph unvisited(successors.size());
    for (size_t from = 0; from < successors.size(); from++)
        for (int to : successors[from])
            unvisited[to].push_back(int(from));
    std::vector<int> order, stack = {int(successors.size() - 1)};
    std::vector<bool> seen(successors.size());
    while (!stack.empty()) {
        std::vector<int> &rest = unvisited[stack.back()];
        if (rest.empty()) {
            order.push_back(stack.back());
            stack.pop_back();
            continue;
        }
        int next = rest.back();
        rest.pop_back();
        if (!seen[next])
            stack.push_back(next);
        seen[next] = true;
    }
    return order;
}

} // namespace

void find_joins(program &p) {
    const graph successors = successors_of(p.instructions);
    const std::vector<int> order = order_from_end(successors);
    std::vector<size_t> position(successors.size());
    for (size_t n = 0; n < order.size(); n++)
        position[order[n]] = n;

    std::vector<int> joins(successors.size(), nowhere);
    joins[order.back()] = order.back();
    auto common_join = [&](int a, int b) {
        while (a != b) {
            if (position[a] > position[b])
                std::swap(a, b);
            a = joins[a];
        }
        return a;
    };
    for (bool changed = true; changed;) {
        changed = false;
        for (auto node = order.rbegin() + 1; node != order.rend(); ++node) {
            int join = nowhere;
            for (int next : successors[*node])
                if (joins[next] != nowhere)
                    join = join == nowhere ? next : common_join(join, next);
            changed |= joins[*node] != join;
            joins[*node] = join;
        }
    }
    for (size_t at = 0; at < p.instructions.size(); at++)
        p.instructions[at].join = joins[at] == order.back() ? nowhere : joins[at];
}

} // namespace cuda_double::ptx
