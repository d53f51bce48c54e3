# The contestants that scripts/bench runs. The peers get the best settings for this machine. Only
# that script and its test need them, so no other build has them.
find_package(OpenMP QUIET COMPONENTS C)
if(OpenMP_C_FOUND AND CMAKE_BUILD_TYPE STREQUAL "Release" AND NOT CLEAVE_SANITIZE)
  file(GLOB bench_sources CONFIGURE_DEPENDS bench/*.c)
  file(GLOB npb_peers CONFIGURE_DEPENDS bench/npb/*.c)
  add_executable(cleave-bench ${bench_sources} ${npb_peers} cleave/library.c
                              cleave/commands/npb/fft/fftw.c)
  target_include_directories(cleave-bench PRIVATE bench cleave cleave/commands)
  target_link_libraries(cleave-bench PRIVATE cleave OpenMP::OpenMP_C PkgConfig::STARPU m
                                             ${CMAKE_DL_LIBS})
  set_target_properties(cleave-bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench
                        EXCLUDE_FROM_ALL $<NOT:$<BOOL:${CLEAVE_TESTS}>>)
  set_source_files_properties(bench/openmp.c bench/limits.c PROPERTIES COMPILE_OPTIONS
                              -march=native)
  # Vectors as wide as those of the kernels that they race.
  set_source_files_properties(${npb_peers} PROPERTIES COMPILE_OPTIONS
    "-march=native;-falign-loops=64;$<$<STREQUAL:${CMAKE_SYSTEM_PROCESSOR},x86_64>:-mprefer-vector-width=512>")
endif()
if(TARGET cleave-bench AND CLEAVE_WITH_MPI)
  add_executable(cleave-bench-messages bench/ranks/messages.c)
  target_link_libraries(cleave-bench-messages PRIVATE cleave MPI::MPI_C)
  set_target_properties(cleave-bench-messages PROPERTIES EXCLUDE_FROM_ALL ON
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
  add_dependencies(cleave-bench cleave-bench-messages)
  file(WRITE ${PROJECT_BINARY_DIR}/bench/mpiexec.txt "${MPIEXEC_EXECUTABLE}\n")
endif()
