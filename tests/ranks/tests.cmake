# The model and spread.c under mpirun. tests/app/test_ranks.py runs the command and endings.c.
if(NOT CLEAVE_WITH_MPI)
  return()
endif()
set(ranks_folder ${CMAKE_CURRENT_LIST_DIR})

add_executable(ranks_endings ${ranks_folder}/endings.c)
target_link_libraries(ranks_endings PRIVATE cleave_for_tests MPI::MPI_C)
set_target_properties(ranks_endings PROPERTIES ENABLE_EXPORTS ON) # it stands in for MPI calls
add_executable(ranks_spread ${ranks_folder}/spread.c)
target_link_libraries(ranks_spread PRIVATE cleave_for_tests)
add_dependencies(ranks_spread cleave-mpi)

# What the tests across ranks run, which is all that the preset mpich builds.
add_custom_target(ranks_programs DEPENDS ranks_endings cleave-mpi)
foreach(program cleave_command cleave-on-double)
  if(TARGET ${program})
    add_dependencies(ranks_programs ${program})
  endif()
endforeach()

# cleave_add_ranks_test(NAME PROGRAM shm|tcp RANKS [VARIABLE=value...])
function(cleave_add_ranks_test name program transport ranks)
  cleave_add_test(ranks/${name}/${transport}:${ranks}
                  "${ranks_folder}/mpirun;${transport};${ranks};$<TARGET_FILE:${program}>" ranks
                  ${ARGN})
  add_dependencies(ranks_programs ${program})
  # Ranks spin while they wait for one that has lost its core, so they run alone, and first.
  set_tests_properties(ranks/${name}/${transport}:${ranks} PROPERTIES RUN_SERIAL ON COST 1000)
endfunction()

set(model_program model)
if(NOT TARGET model)
  set(model_program model-on-double)
endif()
cleave_add_ranks_test(spread ranks_spread shm 2 CLEAVE_DEVICES=host)
cleave_add_ranks_test(spread ranks_spread tcp 3 CLEAVE_DEVICES=emu:2)
set(traffic_program suite_index_traffic)
if(NOT TARGET ${traffic_program})
  set(traffic_program suite_index_traffic-on-double)
endif()
cleave_add_ranks_test(index-traffic ${traffic_program} shm 2 CLEAVE_DEVICES=emu:2)
string(REPLACE index_traffic cuts cuts_program ${traffic_program})
cleave_add_ranks_test(cuts ${cuts_program} shm 3 CLEAVE_DEVICES=emu:2)
string(REPLACE index_traffic one_source kernels_program ${traffic_program})
cleave_add_ranks_test(one-source ${kernels_program} shm 3 CLEAVE_DEVICES=emu:2)
add_executable(ranks_many_devices ${ranks_folder}/many_devices.c)
target_link_libraries(ranks_many_devices PRIVATE cleave_for_tests)
add_dependencies(ranks_many_devices cleave-mpi)
cleave_add_ranks_test(many-devices ranks_many_devices shm 2 CLEAVE_DEVICES=emu:50)
add_executable(ranks_large_job ${ranks_folder}/large_job.c)
target_link_libraries(ranks_large_job PRIVATE cleave_for_tests)
cleave_add_ranks_test(large-job ranks_large_job shm 16 CLEAVE_DEVICES=emu:64)
string(REPLACE index_traffic dry_counts dry_program ${traffic_program})
cleave_add_ranks_test(dry-counts ${dry_program} shm 3 CLEAVE_DEVICES=emu:2)
if(CLEAVE_WITH_CUDA)
  cleave_add_ranks_test(dry-counts-double suite_dry_counts-on-double shm 2 CLEAVE_DEVICES=cuda
                        CUDA_DOUBLE_GPUS=4)
endif()
set(seed 200000)
foreach(job shm:1 shm:2 shm:3 tcp:2 tcp:3)
  string(REPLACE ":" ";" job ${job})
  math(EXPR seed "${seed} + 10000")
  set(settings MODEL_SEED=${seed} CLEAVE_RANKS=all)
  if(job STREQUAL "tcp;2") # its arrays are small, and here go as large messages do
    list(APPEND settings CLEAVE_EAGER_LIMIT=8)
  endif()
  cleave_add_ranks_test(model-emu ${model_program} ${job} ${settings} MODEL_DIVISOR=20
                        CLEAVE_DEVICES=emu)
  if(CLEAVE_WITH_CUDA)
    cleave_add_ranks_test(model-double model-on-double ${job} ${settings} MODEL_DIVISOR=50
                          CLEAVE_DEVICES=cuda CUDA_DOUBLE_GPUS=5)
  endif()
endforeach()

add_executable(ranks_transport ${ranks_folder}/transport.c)
target_link_libraries(ranks_transport PRIVATE cleave_for_tests)
add_dependencies(ranks_transport cleave-mpi)
cleave_add_ranks_test(transport ranks_transport shm 3 CLEAVE_DEVICES=emu:2)
if(CLEAVE_WITH_CUDA)
  cleave_add_program_on_double(ranks_transport-on-double ${ranks_folder}/transport.c
                               ${ranks_folder}/gpu_aware_mpi.c)
  target_link_libraries(ranks_transport-on-double PRIVATE cleave_for_tests_on_double MPI::MPI_C)
  add_dependencies(ranks_transport-on-double cleave-mpi)
  cleave_add_ranks_test(transport-double ranks_transport-on-double shm 3 CLEAVE_DEVICES=cuda
                        CUDA_DOUBLE_GPUS=6)
endif()
