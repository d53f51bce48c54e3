/* How the macros that take a list, such as CLEAVE_ARGS, work. None of this is for programs to use.
 *
 * In C a list lasts to the end of its block. In C++ it lasts only to the end of the statement, so
 * code that would keep a pointer to it any longer must not compile.
 *
 *   CLEAVE_DETAIL_LIST         a pointer and a count, as two arguments of a call
 *   CLEAVE_DETAIL_MEMBER_LIST  a pointer, as a member of a struct; `advice` is the error in C++
 *   CLEAVE_DETAIL_WITH_LISTS   a struct that may have such members */
#ifndef CLEAVE_DETAIL_LISTS_H
#define CLEAVE_DETAIL_LISTS_H

/* clang-format off */
#define CLEAVE_DETAIL_COUNT(type, ...) (sizeof((type const[]){__VA_ARGS__}) / sizeof(type))
#define CLEAVE_DETAIL_SIZED(type, ...) ((type){.size = sizeof(type), __VA_ARGS__})

#if !defined(__cplusplus) || (defined(__clang__) && __cplusplus < 201402L)

#define CLEAVE_DETAIL_LIST(type, ...)                                                              \
    (type const[]){__VA_ARGS__}, (int)CLEAVE_DETAIL_COUNT(type, __VA_ARGS__)
#define CLEAVE_DETAIL_MEMBER_LIST(type, advice, ...) (type const[]){__VA_ARGS__}
#define CLEAVE_DETAIL_WITH_LISTS(type, ...) CLEAVE_DETAIL_SIZED(type, __VA_ARGS__)

#elif defined(__clang__)

/* Clang has always accepted these lists, and a task that is used within its statement is sound. So
 * only the other uses are refused, through Clang's analysis of lifetimes. */
extern "C++" {
namespace cleave_detail {

/* Stands for a struct that has a list, and can be a function's argument. As an initialiser it is
 * seen to dangle, and in an assignment or a push_back its two conversions are ambiguous. */
template <typename T>
class to_keep_this_use_cleave_hpp {
    const T &value;

  public:
    explicit to_keep_this_use_cleave_hpp(const T &temporary [[clang::lifetimebound]])
        : value(temporary) {}
    operator T() && [[clang::lifetimebound]] { return value; }
    operator const T &() const & [[clang::lifetimebound]] { return value; }
    const T *operator&() const [[clang::lifetimebound]] { return &value; }
};

template <typename T, bool has_list>
struct guarded { using type = T; };
template <typename T>
struct guarded<T, true> { using type = to_keep_this_use_cleave_hpp<T>; };

template <typename T>
using temporary_list = const T[];

/* Whether the text of an initialiser mentions that type. */
constexpr bool has_list(const char *text) {
    constexpr char name[] = "::temporary_list";
    for (; *text; text++)
        if (__builtin_strncmp(text, name, sizeof name - 1) == 0)
            return true;
    return false;
}

} // namespace cleave_detail
}

#ifdef __NVCC__ /* it moves pragmas out of an expression, so Clang's warning stays a warning */
#define CLEAVE_DETAIL_NO_DANGLING(...) __VA_ARGS__
#else
/* Clang quotes the line with the advice in its error. */
#define CLEAVE_DETAIL_NO_DANGLING(...)                                                             \
    _Pragma("clang diagnostic push") _Pragma("clang diagnostic error \"-Wdangling\"")              \
    __VA_ARGS__ /* in C++, use cleave::task or cleave::options from <cleave/cleave.hpp> */         \
    _Pragma("clang diagnostic pop")
#endif

#define CLEAVE_DETAIL_MEMBER_LIST(type, advice, ...)                                               \
    CLEAVE_DETAIL_NO_DANGLING(cleave_detail::temporary_list<type>{__VA_ARGS__})
#define CLEAVE_DETAIL_LIST(type, ...)                                                              \
    CLEAVE_DETAIL_MEMBER_LIST(type, "", __VA_ARGS__), (int)CLEAVE_DETAIL_COUNT(type, __VA_ARGS__)
#define CLEAVE_DETAIL_WITH_LISTS(T, ...)                                                           \
    CLEAVE_DETAIL_NO_DANGLING(                                                                     \
        (cleave_detail::guarded<T, cleave_detail::has_list(#__VA_ARGS__)>::type(                   \
            CLEAVE_DETAIL_SIZED(T, __VA_ARGS__))))

#else

/* GCC refuses to point at such a list at all, and nvcc leaves that to GCC. */
extern "C++" {
namespace cleave_detail {

template <typename T, unsigned long count>
const T *first_of(const T (&list)[count]) { return list; }

} // namespace cleave_detail
}

/* The count is a double because a call converts that to an int, and an initialiser refuses to. */
#define CLEAVE_DETAIL_LIST(type, ...)                                                              \
    cleave_detail::first_of<type>({__VA_ARGS__}),                                                  \
        CLEAVE_PASS_THIS_LIST_STRAIGHT_TO_A_FUNCTION(CLEAVE_DETAIL_COUNT(type, __VA_ARGS__))
#define CLEAVE_PASS_THIS_LIST_STRAIGHT_TO_A_FUNCTION(count) (1.0 * count)
#define CLEAVE_DETAIL_MEMBER_LIST(type, advice, ...)                                               \
    []() -> type const * { static_assert(sizeof(type) == 0, advice); return nullptr; }()
#define CLEAVE_DETAIL_WITH_LISTS(type, ...) CLEAVE_DETAIL_SIZED(type, __VA_ARGS__)

#endif
/* clang-format on */

#endif
