# The job's limits, and what a process inherits. Control groups and a limit on threads are played
# by the tests, since neither can be set up without privileges.
add_library(job_support OBJECT ${CMAKE_CURRENT_LIST_DIR}/support.c)
target_link_libraries(job_support PUBLIC test_dependencies)
foreach(name cgroup floats fork memory threads)
  add_executable(job_${name} ${CMAKE_CURRENT_LIST_DIR}/${name}.c)
  target_link_libraries(job_${name} PRIVATE job_support cleave_for_tests)
  add_dependencies(test_programs job_${name})
  cleave_add_test(job_${name} job_${name} cpu)
endforeach()
target_link_options(job_memory PRIVATE LINKER:--wrap=cgroup_memory)
target_link_options(job_threads PRIVATE LINKER:--wrap=cgroup_cores,--wrap=pthread_create)
