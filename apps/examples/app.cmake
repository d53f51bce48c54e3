# The programs that README.md and docs/ quote. Each is written in C, and some have a CUDA file
# that adds the kernel's cuda variant.
function(cleave_add_example name)
  list(TRANSFORM ARGN PREPEND ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/ OUTPUT_VARIABLE sources)
  set_property(GLOBAL APPEND PROPERTY CLEAVE_EXAMPLES ${name})
  set_property(GLOBAL PROPERTY CLEAVE_EXAMPLE_SOURCES_${name} ${sources})
  if(NOT CLEAVE_WITH_CUDA)
    list(FILTER sources EXCLUDE REGEX "\\.cu$")
  endif()
  add_executable(example_${name} ${sources})
  target_link_libraries(example_${name} PRIVATE Cleave::cleave)
  if(sources MATCHES "\\.cu")
    target_link_libraries(example_${name} PRIVATE CUDA::cudart_static)
  endif()
  set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name}
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
endfunction()

cleave_add_example(smooth smooth.c smooth.cu)
cleave_add_example(peak peak.c peak.cu)
cleave_add_example(programs programs.c)
cleave_add_example(heat1_serial heat1_serial.c)
cleave_add_example(heat2_tasks heat2_tasks.c)
cleave_add_example(heat3_split heat3_split.c)
cleave_add_example(heat4_gpus heat3_split.c heat4_gpus.cu)
cleave_add_example(manual manual/main.c manual/arrays.c manual/tasks.c manual/indexing.c
                   manual/sorting.c)
