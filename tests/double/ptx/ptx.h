/* An interpreter of PTX, the code that nvcc and NVRTC make for a GPU. It knows nothing of streams:
 * it runs one grid on the memory that it is given, checks every access, and counts the cost. */
#ifndef CLEAVE_TESTS_DOUBLE_PTX_PTX_H
#define CLEAVE_TESTS_DOUBLE_PTX_PTX_H

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

namespace cuda_double::ptx {

struct program;

struct kernel {
    struct parameter {
        size_t offset, bytes;
    };

    std::vector<parameter> parameters;
    size_t parameter_bytes = 0, shared_bytes = 0, local_bytes = 0;
    unsigned most_threads = 1024; /* of a block */
    int architecture = 0;         /* such as 75 */
    std::shared_ptr<const program> code;
};

struct module;

std::shared_ptr<module> read_module(std::string text);
/* Decodes the kernel, which then outlives the module. NULL if there is none of that name. */
std::shared_ptr<kernel> find_kernel(const std::shared_ptr<module> &m, const std::string &name);

enum class place {
    own_gpu,
    peer,
    host,
    module /* its variables: small tables, which stay in a cache */
};

/* Global memory that a launch may use. */
struct window {
    uintptr_t begin, end;
    char *backing; /* where the byte at `begin` really is */
    place where;
    bool writable;
    bool loses_writes = false;
    bool is_tracked = false; /* in the launch's footprint */
    uintptr_t allocation_begin = 0, allocation_end = 0;
};

enum class access_kind {
    read,
    write,
    atomic
};

/* The very bytes that a launch touched. */
class footprint {
  public:
    /* The bytes are aligned to their number, which is at most 32. */
    void add(uintptr_t address, unsigned bytes, access_kind kind);
    /* Whether the two would race if they ran at once. */
    bool conflicts_with(const footprint &other) const;
    /* The same against plain reads or writes of all these bytes. */
    bool conflicts_with(uintptr_t begin, uintptr_t end, bool written) const;

  private:
    static constexpr size_t page_bytes = 4096, word_bits = 64;
    struct page {
        uint64_t read[page_bytes / word_bits], written[page_bytes / word_bits],
            atomic[page_bytes / word_bits];
    };

    std::unordered_map<uintptr_t, page> pages;
    uintptr_t last_number = 0;
    page *last = nullptr;
};

struct extent {
    unsigned x, y, z;
};

struct launch {
    const char *name;
    std::shared_ptr<const kernel> entry;
    extent grid, block;
    size_t dynamic_shared_bytes;
    std::vector<char> parameters;
    std::vector<window> windows;
    uint64_t random; /* chooses the order of blocks and warps, and the garbage in shared memory */
};

/* What a launch did. None of it depends on the machine that ran the interpreter. */
struct counts {
    int64_t instructions; /* one for each thread that took part */
    int64_t issue_slots;  /* one for each warp, and more for a slow instruction */
    int64_t sectors, scattered_reads, scattered_writes; /* the first includes the others */
    int64_t peer_sectors, host_sectors;
    int64_t wavefronts; /* passes through shared memory or the first cache */
    int64_t hottest_atomics;
    int64_t longest_warp_requests; /* each of which needed the answer to the one before */
    int64_t longest_warp_slots;
};

constexpr int64_t sector_bytes = 32;

/* One launch runs at a time. */
counts run(const launch &l, footprint &touched);

} // namespace cuda_double::ptx

#endif
