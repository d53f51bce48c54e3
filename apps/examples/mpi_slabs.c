/* An MPI program whose ranks hold different numbers of particles. Cleave sorts them across the
 * ranks, in the program's own memory. */
#include <cleave/cleave.h>

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static cleave_status sort_particles(cleave_runtime *rt, double *x, int count) {
    cleave_view all;
    CLEAVE_TRY(
        cleave_slab_bind(rt, &CLEAVE_ARRAY(.dtype = CLEAVE_FLOAT64, CLEAVE_SHAPE(count)), x, &all));
    CLEAVE_TRY(cleave_sort(&all, all, NULL));
    return cleave_array_destroy(all); /* x now holds this rank's stretch of the result */
}

static void simulate(MPI_Comm comm) {
    int rank;
    MPI_Comm_rank(comm, &rank);
    int count = 1000 * (rank + 1);
    double *x = malloc((size_t)count * sizeof *x);
    if (!x)
        abort();
    for (int i = 0; i < count; i++)
        x[i] = (i * 7919 + rank) % 10007;

    cleave_runtime *rt;
    if (cleave_runtime_create(&CLEAVE_CONFIG(.communicator = &comm), &rt) == CLEAVE_OK &&
        sort_particles(rt, x, count) == CLEAVE_OK && cleave_runtime_destroy(rt) == CLEAVE_OK) {
        printf("rank %d has %d particles, from %g to %g\n", rank, count, x[0], x[count - 1]);
    } else {
        fprintf(stderr, "%s\n", cleave_error_message());
        MPI_Abort(comm, 1);
    }
    free(x);
}

int main(int argc, char **argv) {
    int level, rank;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);

    MPI_Comm solvers; /* the job's first rank has other work, and never calls Cleave */
    MPI_Comm_split(MPI_COMM_WORLD, rank > 0 ? 0 : MPI_UNDEFINED, rank, &solvers);
    if (rank > 0) {
        simulate(solvers);
        MPI_Comm_free(&solvers);
    }
    return MPI_Finalize();
}
