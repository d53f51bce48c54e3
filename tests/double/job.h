/* A communicator whose ranks are in several processes of this machine. They meet in shared memory,
 * which ncclUniqueId names. */
#ifndef CLEAVE_TESTS_DOUBLE_JOB_H
#define CLEAVE_TESTS_DOUBLE_JOB_H

#include <cstddef>
#include <cstdint>

namespace cuda_double {

/* One rank's share. Its broadcasts are numbered from 0, in the order of its calls. */
class job_rank {
  public:
    static void make_name(char *name, size_t size);

    /* `card` tells GPUs apart. A rank that `fails` makes all of them fail. */
    job_rank(const char *name, int number, int count, int64_t card, bool fails);
    job_rank(const job_rank &) = delete;
    ~job_rank();

    /* Blocks until all ranks have come. */
    void await_others(int64_t patience_ms) const;
    bool shares_a_card() const;
    bool has_failed() const;
    void fail() const;

    uint64_t post(size_t bytes, int root);
    /* The broadcast is at the head of this rank's stream. Only the root has a source. */
    void arrive(uint64_t broadcast, const char *source) const;
    /* Returns false until it is at the head of every rank's. */
    bool finish(uint64_t broadcast, char *target) const;

  private:
    struct meeting;

    meeting *shared_;
    int file_, number_, count_;
    uint64_t posted_ = 0;
};

} // namespace cuda_double

#endif
