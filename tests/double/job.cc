/* The shared memory is a sparse file without a name: first the counters, and then a stretch for the
 * bytes of each broadcast. */
#include "tests/double/job.h"

#include "tests/double/violation.h"

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

namespace cuda_double {

namespace {

constexpr int most_ranks = 512;
constexpr uint64_t most_broadcasts = 1 << 16;
constexpr off_t stretch_bytes = off_t(1) << 30;

off_t stretch_of(uint64_t broadcast) {
    return off_t(broadcast + 1) * stretch_bytes;
}

void require(bool has_worked, const char *what) {
    if (!has_worked)
        violation("setting", "cannot %s the memory that ranks share: %s", what, strerror(errno));
}

} // namespace

struct job_rank::meeting {
    std::atomic<int> joined, has_failed;
    int64_t cards[most_ranks];
    struct {
        std::atomic<uint64_t> terms; /* its bytes and root, from the first rank to post it */
        std::atomic<int> arrived, left;
    } broadcasts[most_broadcasts];
};

/* The file stays open, for the others to find. */
void job_rank::make_name(char *name, size_t size) {
    int file = memfd_create("nccl-double", MFD_CLOEXEC);
    require(file >= 0 && ftruncate(file, sizeof(meeting)) == 0, "make");
    snprintf(name, size, "/proc/%d/fd/%d", int(getpid()), file);
}

job_rank::job_rank(const char *name, int number, int count, int64_t card, bool fails)
    : file_(open(name, O_RDWR | O_CLOEXEC)), number_(number), count_(count) {
    if (count > most_ranks)
        violation("unsupported", "the double has at most %d ranks in a communicator", most_ranks);
    require(file_ >= 0, "open");
    void *mapped = mmap(nullptr, sizeof(meeting), PROT_READ | PROT_WRITE, MAP_SHARED, file_, 0);
    require(mapped != MAP_FAILED, "map");
    shared_ = static_cast<meeting *>(mapped);
    shared_->cards[number] = card;
    if (fails)
        fail();
    shared_->joined++;
}

job_rank::~job_rank() {
    munmap(shared_, sizeof(meeting));
    close(file_);
}

void job_rank::await_others(int64_t patience_ms) const {
    for (int64_t waited = 0; shared_->joined < count_; waited++) {
        if (waited == patience_ms)
            violation("N6", "deadlock: ncclCommInitRank waits for a rank that does not call it");
        usleep(1000);
    }
}

bool job_rank::shares_a_card() const {
    const int64_t *cards = shared_->cards;
    return std::any_of(cards, cards + count_,
                       [&](int64_t card) { return std::count(cards, cards + count_, card) > 1; });
}

bool job_rank::has_failed() const {
    return shared_->has_failed;
}

void job_rank::fail() const {
    shared_->has_failed = true;
}

uint64_t job_rank::post(size_t bytes, int root) {
    if (posted_ == most_broadcasts || bytes > size_t(stretch_bytes))
        violation("unsupported", "too many or too large broadcasts between processes");
    uint64_t own = bytes * most_ranks + uint64_t(root), theirs = 0;
    if (!shared_->broadcasts[posted_].terms.compare_exchange_strong(theirs, own) && theirs != own)
        violation("N3", "ncclBroadcast of rank %d differs from its peers' in count or root",
                  number_);
    return posted_++;
}

void job_rank::arrive(uint64_t broadcast, const char *source) const {
    auto &b = shared_->broadcasts[broadcast];
    size_t bytes = b.terms / most_ranks;
    if (source)
        require(pwrite(file_, source, bytes, stretch_of(broadcast)) == ssize_t(bytes), "write");
    b.arrived++;
}

bool job_rank::finish(uint64_t broadcast, char *target) const {
    auto &b = shared_->broadcasts[broadcast];
    if (b.arrived < count_)
        return false;
    size_t bytes = b.terms / most_ranks;
    require(pread(file_, target, bytes, stretch_of(broadcast)) == ssize_t(bytes), "read");
    if (++b.left == count_)
        (void)fallocate(file_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, stretch_of(broadcast),
                        stretch_bytes);
    return true;
}

} // namespace cuda_double
