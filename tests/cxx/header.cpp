/* cleave.hpp: builders fill the C structs and own what those point to; owners free exactly once. */
#include <cleave/cleave.hpp>

#include <string>

#include <setjmp.h>
#include <stdarg.h>
extern "C" {
#include <cmocka.h>
}

#define OK(call) assert_string_equal((call) == CLEAVE_OK ? "" : cleave_error_message(), "")

namespace {

cleave::runtime rt;

/* out = in + the parameter, and the result is the sum of the input. */
cleave_status shift_cpu(const cleave_call *call) {
    for (int64_t i = 0; i < call->args[0].count; i++) {
        int64_t value = CLEAVE_AT(int64_t, call->args[1], i);
        CLEAVE_AT(int64_t, call->args[0], i) = value + *static_cast<const int64_t *>(call->params);
        if (call->result)
            *static_cast<int64_t *>(call->result) += value;
    }
    return CLEAVE_OK;
}

cleave_status fail_cpu(const cleave_call *) {
    return cleave_fail(CLEAVE_ERR_IO, "as planned");
}

constexpr cleave_kernel shift = cleave::kernel("shift", shift_cpu);
constexpr cleave_kernel failing = cleave::kernel("failing", fail_cpu);

cleave::array integers(const std::vector<int64_t> &values) {
    cleave::array result(rt, cleave::array_spec(CLEAVE_INT64).shape(values.size()));
    OK(cleave_write(result, values.data(), values.size() * sizeof(int64_t)));
    return result;
}

void expect(cleave_view view, const std::vector<int64_t> &expected) {
    std::vector<int64_t> values(expected.size());
    OK(cleave_read(view, values.data(), values.size() * sizeof(int64_t)));
    assert_memory_equal(values.data(), expected.data(), values.size() * sizeof(int64_t));
}

bool exists(cleave_view view) {
    int64_t first;
    return cleave_read(cleave_at(view, 0, 0), &first, sizeof first) == CLEAVE_OK;
}

/* Everything that the task is built from is gone when it returns. */
cleave::task shift_task(cleave_view to, cleave_view from, cleave_view index, int64_t amount) {
    cleave::task task(shift);
    task.params(amount).args(cleave::out(to), cleave_indexed(cleave_in(from), &index, 0));
    return cleave::task(task);
}

void a_task_outlives_what_it_was_built_from(void **) {
    cleave::array x = integers({10, 20, 30}), y = integers({0, 0}), index = integers({2, 0});
    std::vector<cleave::task> tasks;
    for (int64_t amount = 1; amount <= 3; amount++)
        tasks.push_back(shift_task(y, x, index, amount));
    cleave::task changed = tasks[0];
    changed.params(int64_t{7}).result_size(sizeof(int64_t));
    OK(cleave_submit(rt, tasks[0], nullptr));
    expect(y, {31, 11});

    cleave::future future;
    int64_t sum = 0;
    int32_t too_short;
    OK(cleave_submit(rt, changed, future.out()));
    OK(future.get(sum));
    assert_true(future.ready());
    assert_int_equal(sum, 40);
    assert_int_equal(future.get(too_short), CLEAVE_ERR_INVALID);
    expect(y, {37, 17});
}

void a_cut_outlives_what_it_was_built_from(void **) {
    cleave::array x = integers({1, 2, 3, 4}), y = integers({0, 0, 0, 0});
    cleave::arg ring = cleave::in(x).cut(cleave::cut().before(1).boundary(CLEAVE_PERIODIC));
    auto task = cleave::task(shift).args({cleave::out(y), ring}).params(int64_t{0});
    ring = cleave::in(y);
    OK(cleave_launch(rt, task, nullptr));
    expect(y, {4, 1, 2, 3});

    cleave_view offsets = x;
    auto plain = cleave::sized<cleave_cut>();
    plain.offsets = &offsets;
    task.args(cleave_cut_as(cleave_in(y), &plain));
    plain = {}, offsets = {};
    assert_ptr_equal(static_cast<const cleave_task *>(task)->args->cut->offsets->array, x->array);
}

void task_builders_set_every_member(void **) {
    cleave::array x = integers({1});
    cleave::stream stream;
    cleave::group group;
    cleave::future future;
    OK(cleave_stream_create(rt, 0, stream.out()));
    OK(cleave_group_begin(rt, nullptr, group.out()));
    OK(cleave_submit(rt, cleave::task().args(cleave::in(x).on(1)), future.out()));

    auto cut = cleave::cut().whole().halo(2).finer(3).coarser(4).is_offsets().offsets(x);
    cut.before(9, 9, 9).before(5, 6u).after(7).finer_along(0, 8).coarser_along(9);
    cut.boundary(CLEAVE_PERIODIC).boundaries(CLEAVE_CLIPPED, CLEAVE_GHOST_CELLS);
    auto task = cleave::task(shift).priority(1).result_size(2).devices(3).home(4).on_host();
    task.stream(stream).group(group).after(nullptr, future).params(short{5});
    task.args(cleave::in(x).cut(cut), cleave::inout(x).halo(3).on(2).indexed(x, 1),
              cleave::commute(x).shared().for_children(), cleave_scratch(8));
    const cleave_task *t = task;
    assert_true(t->size == sizeof *t && t->kernel == &shift && t->priority == 1 && t->on_host);
    assert_true(t->result_size == 2 && t->devices == 3 && t->home == 4 && t->params_size == 2);
    task.device_range({70, 5}).home_range({71, 1});
    assert_true(t->device_range.first == 70 && t->device_range.count == 5);
    assert_true(t->home_range.first == 71 && t->home_range.count == 1);
    static_assert(CLEAVE_ON(3) == 8 && CLEAVE_ON(64) == 0);
    assert_true(t->stream == stream && t->group == group && t->arg_count == 4);
    assert_true(t->after_count == 2 && t->after[1] == future);
    const cleave_arg *a = t->args;
    assert_true(a[1].mode == CLEAVE_INOUT && a[1].halo == 3 && a[1].device == CLEAVE_ON(2));
    assert_true(a[1].index->array == x->array && a[1].index_axis == 1);
    assert_int_equal(a[2].mode, CLEAVE_COMMUTE);
    assert_int_equal(a[2].flags, cleave_for_children(cleave_shared(cleave_commute(x))).flags);
    const cleave_cut *c = a[0].cut;
    assert_true(c->size == sizeof *c && c->whole && c->halo == 2 && c->is_offsets);
    assert_true(c->finer == 3 && c->coarser == 4 && c->offsets->array == x->array);
    assert_true(c->before[0] == 5 && c->before[1] == 6 && c->before[2] == 0 && c->after[0] == 7);
    assert_true(c->finer_along[1] == 8 && c->coarser_along[0] == 9);
    assert_true(c->boundary == CLEAVE_PERIODIC && c->boundaries[1] == CLEAVE_GHOST_CELLS);

    auto options = cleave::options().stream(stream).group(group).after(future).priority(1);
    options.no_plan_cache().any_order().keep_dims().exclusive().descending().right(false);
    const cleave_options *o = options.correction(0.5).seed_array(x);
    assert_true(o->size == sizeof *o && o->stream == stream && o->group == group && !o->done);
    assert_true(o->after_count == 1 && o->after[0] == future && o->priority == 1);
    assert_true(o->no_plan_cache && o->any_order && o->keep_dims && o->exclusive && o->descending);
    assert_true(!o->right && o->correction == 0.5 && o->seed_array->array == x->array);
}

void array_and_runtime_builders_set_every_member(void **) {
    cleave::array x = integers({1});
    cleave::array_spec spec;
    spec.layout(cleave::layout()
                    .axis(1)
                    .replicated()
                    .block(2)
                    .devices(3)
                    .tile(4, 5)
                    .balance(x)
                    .grid(6, size_t{7})
                    .shares({{0, 8, nullptr}, {1, 9, nullptr}}));
    spec.name(std::string(40, 'n').c_str()).dtype(CLEAVE_INT8).shape({2, 3}).fortran_order();
    const cleave_array_spec *s = spec.host_memory(CLEAVE_HOST_PINNED).padding(1).release(free, &x);
    assert_true(s->size == sizeof *s && s->name == std::string(40, 'n') && s->fortran_order);
    assert_true(s->dtype == CLEAVE_INT8 && s->ndim == 2 && s->shape[1] == 3 && s->padding == 1);
    assert_true(s->host_memory == CLEAVE_HOST_PINNED && s->release && s->release_context == &x);
    const cleave_layout &l = s->layout;
    assert_true(l.axis == 1 && l.replicated && l.block == 2 && l.devices == 3 && l.tile[1] == 5);
    assert_true(l.grid_axes == 2 && l.grid[1] == 7 && l.parts == 2 && l.shares[1].length == 9);
    assert_true(l.balance->array == x->array && l.unused == 0);

    auto config = cleave::config().devices("emu:2").policy(std::string("owner").c_str());
    const cleave_config *c = config.ranks(nullptr).device_memory(1).workers(2).window(3).check();
    assert_true(c->size == sizeof *c && c->devices == std::string("emu:2") && !c->ranks);
    assert_true(c->policy == std::string("owner") && c->device_memory == 1 && c->workers == 2);
    assert_true(c->window == 3 && c->check && !c->strict_check);

    cleave::array wide(rt, cleave::array_spec(CLEAVE_INT8).shape(std::vector<int64_t>(17, 1)));
    assert_false(static_cast<bool>(wide));
    assert_int_not_equal(CLEAVE_FILL(wide, 1, nullptr), CLEAVE_OK);
}

void an_array_is_destroyed_once_by_its_last_owner(void **) {
    cleave_view first, second;
    {
        cleave::array a = integers({1}), b = integers({2});
        first = a, second = b;
        cleave::array &same = a;
        a = std::move(same);
        assert_true(exists(first));
        a = std::move(b);
        /* NOLINTNEXTLINE(bugprone-use-after-move,clang-analyzer-cplusplus.Move) */
        assert_true(!exists(first) && exists(second) && a && !b);
    }
    assert_false(exists(second));
    first = integers({3}).release();
    expect(first, {3});
    OK(cleave::array(first).reset());
    assert_false(exists(first));
}

void an_output_is_created_then_written_and_outlives_scopes(void **) {
    cleave::array x = integers({1, 2}), y, adopted;
    {
        CLEAVE_SCOPE();
        OK(cleave_add(y.out(), x, x, nullptr));
        adopted = integers({5});
    }
    const cleave_view first = y;
    OK(cleave_add(y.out(), y, x, nullptr));
    expect(first, {3, 6});
    expect(adopted, {5});
    assert_int_equal(cleave_zeros(rt, cleave::array_spec(), y.out(), nullptr), CLEAVE_ERR_INVALID);
    assert_true(exists(first));
    OK(cleave_ones_like(y, nullptr, y.out(), nullptr));
    assert_false(exists(first));
    expect(y, {1, 1});
}

/* The sanitizers see a future that leaks, or is dropped too soon. */
void a_future_can_be_replaced_by_one_that_follows_it(void **) {
    cleave::array x = integers({0});
    cleave::future last;
    auto options = cleave::options().done(last);
    for (int i = 0; i < 3; i++)
        OK(cleave_add(x.out(), x, cleave_int(1), options.after(last)));
    OK(last.wait());
    expect(x, {3});
    OK(cleave_submit(rt, cleave::task(failing).after(last), last.out()));
    OK(cleave_submit(rt, cleave::task().args(cleave::in(x)).after(last), last.out()));
    cleave::future moved = std::move(last);
    /* NOLINTNEXTLINE(bugprone-use-after-move,clang-analyzer-cplusplus.Move) */
    assert_int_equal(last.wait(), CLEAVE_ERR_INVALID);
    assert_int_equal(moved.wait(), CLEAVE_ERR_IO);
    assert_int_equal(cleave_wait(rt), CLEAVE_ERR_IO);
}

void assigning_a_future_drops_the_one_that_a_call_put_there(void **) {
    cleave::array x = integers({0});
    cleave::future first, second, &same = first;
    OK(cleave_add(x.out(), x, x, cleave::options().done(first)));
    OK(cleave_add(x.out(), x, x, cleave::options().done(second)));
    cleave_future *kept = second;
    first = std::move(second);
    first = std::move(same);
    assert_true(first == kept);
    OK(first.wait());
}

void owners_end_groups_and_release_views(void **) {
    cleave::array x = integers({1});
    cleave::future done;
    {
        cleave::group group;
        cleave::acquired host;
        OK(cleave_acquire(x, CLEAVE_INOUT, host.out()));
        CLEAVE_AT(int64_t, *host, 0) = 4;
        OK(cleave_group_begin(rt, cleave::options().done(done), group.out()));
        OK(cleave_square(x.out(), x, cleave::options().group(group)));
    }
    OK(done.wait());
    expect(x, {16});

    cleave::dtype dtype;
    OK(cleave_dtype_parse("S3", dtype.out()));
    OK(cleave_dtype_parse("S5", dtype.out()));
    assert_int_equal(cleave_dtype_size(dtype), 5);
}

void destructors_leave_the_message_and_reset_reports(void **) {
    auto fail_with_bad_owners = [] {
        cleave::runtime own;
        CLEAVE_TRY(cleave_runtime_create(cleave::config().devices("host"), own.out()));
        CLEAVE_TRY(cleave_submit(own, cleave::task(failing), nullptr));
        cleave::array stale = integers({1});
        CLEAVE_TRY(cleave_array_destroy(stale));
        return cleave_fail(CLEAVE_ERR_FORMAT, "100%% mine");
    };
    assert_int_equal(fail_with_bad_owners(), CLEAVE_ERR_FORMAT);
    assert_string_equal(cleave_error_message(), "100% mine");

    cleave::runtime own;
    OK(cleave_runtime_create(nullptr, own.out()));
    OK(cleave_submit(own, cleave::task(failing), nullptr));
    std::string thrown;
    try {
        cleave::check(own.reset());
    } catch (const cleave::error &error) {
        thrown = std::string(cleave_status_name(error.status())) + " " + error.what();
    }
    assert_string_equal(thrown.c_str(), "CLEAVE_ERR_IO task 'failing': as planned");
    assert_null(own.get());
}

#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

void lists_serve_as_the_arguments_of_a_call(void **) {
    cleave::array x = integers({1, 2}), joined, total;
    const int axis = x->ndim - 1;
    OK(cleave_concat(joined.out(), CLEAVE_VIEWS(x, cleave_rows(x, 0, 1)), 0, nullptr));
    OK(cleave_eval(joined.out(), "2 * a", CLEAVE_VARIABLES({"a", joined}), nullptr));
    OK(cleave_reduce_axes(total.out(), joined, CLEAVE_SUM, CLEAVE_AXES(axis), nullptr));
    expect(total, {8});
}

/* What C++ programs could soundly write before there was a cleave.hpp. */
void the_c_macros_still_serve_where_nothing_dangles(void **) {
    cleave::array x = integers({1, 2}), y = integers({0, 0});
    int64_t amount = 1;
    const cleave_arg args[] = {cleave_out(y), cleave_in(x)};
    auto task = CLEAVE_TASK(.kernel = &shift, .args = args, .arg_count = 2, CLEAVE_PARAMS(amount));
    cleave_options options = CLEAVE_OPTIONS(.priority = 1);
    options = CLEAVE_OPTIONS(.priority = 2);
    const cleave_array_spec spec = CLEAVE_ARRAY(.dtype = CLEAVE_INT64, CLEAVE_SHAPE(amount, 3));
    cleave::future future;
    OK(cleave_submit(rt, &task, future.out()));
    expect(y, {2, 3});
    assert_true(options.priority == 2 && spec.ndim == 2);
#ifdef __clang__
    auto by_reference = [](const cleave_task &t) { return cleave_submit(rt, &t, nullptr); };
    auto by_value = [](cleave_task t) { return cleave_submit(rt, &t, nullptr); };
    OK(by_reference(CLEAVE_TASK(.kernel = &shift, CLEAVE_ARGS(cleave_out(x), cleave_in(y)),
                                CLEAVE_PARAMS(amount), CLEAVE_AFTER(future))));
    OK(by_value(CLEAVE_TASK(.kernel = &shift, CLEAVE_ARGS(cleave_out(y), cleave_in(x)),
                            CLEAVE_PARAMS(amount))));
    OK(cleave_negative(y.out(), y, &CLEAVE_OPTIONS(CLEAVE_AFTER(future))));
    expect(y, {-4, -5});
#endif
}

} // namespace

int main() {
    const CMUnitTest tests[] = {
        cmocka_unit_test(a_task_outlives_what_it_was_built_from),
        cmocka_unit_test(a_cut_outlives_what_it_was_built_from),
        cmocka_unit_test(task_builders_set_every_member),
        cmocka_unit_test(array_and_runtime_builders_set_every_member),
        cmocka_unit_test(an_array_is_destroyed_once_by_its_last_owner),
        cmocka_unit_test(an_output_is_created_then_written_and_outlives_scopes),
        cmocka_unit_test(a_future_can_be_replaced_by_one_that_follows_it),
        cmocka_unit_test(assigning_a_future_drops_the_one_that_a_call_put_there),
        cmocka_unit_test(owners_end_groups_and_release_views),
        cmocka_unit_test(destructors_leave_the_message_and_reset_reports),
        cmocka_unit_test(lists_serve_as_the_arguments_of_a_call),
        cmocka_unit_test(the_c_macros_still_serve_where_nothing_dangles),
    };
    OK(cleave_runtime_create(nullptr, rt.out()));
    int failures = cmocka_run_group_tests(tests, nullptr, nullptr);
    return rt.reset() != CLEAVE_OK || failures;
}
