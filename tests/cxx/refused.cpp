// Each marked line would dangle or copy an owner, and must not compile. `check` reads the marks.
#include <cleave/cleave.hpp>

// clang-format off
void lists(cleave_view x, cleave_future *f, std::vector<cleave_task> &tasks) {
    cleave_task a = CLEAVE_TASK(CLEAVE_ARGS(cleave_in(x))); // refused by all: "use cleave::task"
    auto b = CLEAVE_TASK(CLEAVE_ARGS(cleave_in(x))); // refused by all
    const cleave_task &c = CLEAVE_TASK(CLEAVE_ARGS(cleave_in(x))); // refused by all
    cleave_task d = {.size = sizeof d, CLEAVE_ARGS(cleave_in(x))}; // refused by all
    cleave_task e[] = {CLEAVE_TASK(CLEAVE_AFTER(f))}; // refused by all
    cleave_options g = CLEAVE_OPTIONS(CLEAVE_AFTER(f)); // refused by all: "cleave::options"
    a = CLEAVE_TASK(CLEAVE_ARGS(cleave_in(x))); // refused by all
    tasks.push_back(CLEAVE_TASK(CLEAVE_ARGS(cleave_in(x)))); // refused by all
    cleave_layout h = {CLEAVE_GRID(2, 2)}; // refused by all
    cleave_array_spec i = CLEAVE_ARRAY(.layout = {CLEAVE_GRID(2, 2)}); // refused by all
}

cleave_task returned(cleave_view x) {
    return CLEAVE_TASK(CLEAVE_ARGS(cleave_in(x))); // refused by all
}

#ifndef __NVCC__ // it leaves these to its host compiler, and stops before that
template <typename T> struct list { const T *items; int count; };
void kept_lists(cleave_view x) {
    list<cleave_view> a = {CLEAVE_VIEWS(x, x)}; // refused by gcc or clang
    list<int> b = {CLEAVE_AXES(0, x.ndim)}; // refused by gcc or clang
    list<cleave_variable> c = {CLEAVE_VARIABLES({"x", x})}; // refused by gcc or clang
}
#endif

void owners(cleave::array &kept, cleave::future &future) {
    cleave::array a = kept; // refused by all
    cleave::future b = future; // refused by all
    cleave_view c = cleave::array(); // refused by all
    cleave_runtime *d = cleave::runtime(); // refused by all
    cleave::task().after(cleave::future()); // refused by all
    cleave::task(cleave::kernel("temporary", nullptr)).priority(1); // refused by all
    cleave::array().out(); // refused by all
    cleave_cut_as(cleave_in(kept), cleave::cut().halo(1)); // refused by all
}
