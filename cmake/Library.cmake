# cleave_objects is all the C code and cleave_kernels all the CUDA code. They are kept apart so that
# the tests can link the first against a CUDA runtime of their own.
set(layers core device coherence scheduler ranks runtime ops interop)
list(TRANSFORM layers PREPEND ${PROJECT_SOURCE_DIR}/)
list(TRANSFORM layers APPEND /*.c OUTPUT_VARIABLE c_patterns)
list(TRANSFORM layers APPEND /*.cu OUTPUT_VARIABLE cuda_patterns)
file(GLOB_RECURSE c_sources CONFIGURE_DEPENDS ${c_patterns})
file(GLOB_RECURSE CLEAVE_KERNEL_SOURCES CONFIGURE_DEPENDS ${cuda_patterns})
file(GLOB mpi_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/scheduler/starpu/mpi_*.c)
list(REMOVE_ITEM c_sources ${mpi_sources})
if(CLEAVE_WITH_CUDA)
  list(FILTER c_sources EXCLUDE REGEX "/device/no_cuda\\.c$")
else()
  list(FILTER c_sources EXCLUDE REGEX "/(device/cuda/[^/]*|ops/map/map\\.c|ops/reduce/specialised\\.c)$")
endif()

# What code inside the library, or a test of its insides, compiles and links with.
add_library(cleave_internal INTERFACE)
target_include_directories(cleave_internal INTERFACE ${PROJECT_SOURCE_DIR}
                                                     ${PROJECT_SOURCE_DIR}/include)
target_include_directories(cleave_internal SYSTEM INTERFACE ${UTHASH_INCLUDE_DIR})
target_link_libraries(cleave_internal INTERFACE PkgConfig::STARPU CleaveNeeds::zip
                      CleaveNeeds::utf8proc CleaveNeeds::cjson CleaveNeeds::sleef Threads::Threads m
                      ${CMAKE_DL_LIBS})

add_library(cleave_objects OBJECT ${c_sources})
target_link_libraries(cleave_objects PUBLIC cleave_internal)
# Nothing reads the floating-point flags, and a vector loop computes both sides of a choice.
set_source_files_properties(ops/base/number.c ops/elementwise/runs.c ops/elementwise/elementary_runs.c
                            PROPERTIES COMPILE_OPTIONS -fno-trapping-math)

add_library(cleave SHARED $<TARGET_OBJECTS:cleave_objects>)
add_library(Cleave::cleave ALIAS cleave)
target_include_directories(cleave PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(cleave PRIVATE $<BUILD_INTERFACE:cleave_internal>)
target_link_options(cleave PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/cleave.map)
set_property(TARGET cleave PROPERTY LINK_DEPENDS ${PROJECT_SOURCE_DIR}/cmake/cleave.map)
if(NOT CLEAVE_SANITIZE) # clang leaves a sanitizer's runtime to the program
  target_link_options(cleave PRIVATE LINKER:--no-undefined)
endif()
set_target_properties(cleave PROPERTIES VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR}
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

if(CLEAVE_WITH_CUDA)
  target_include_directories(cleave_internal SYSTEM INTERFACE ${CUDAToolkit_INCLUDE_DIRS}
                                                              ${NCCL_INCLUDE_DIR})
  # What kernels that are compiled at run time may include. The library carries their text.
  set(embedded_headers
      include/cleave/status.h include/cleave/dtype.h core/base.h core/time_unit.h
      ops/base/number.h ops/base/arithmetic.h ops/base/arithmetic_float.inc ops/base/loop_nest.h
      ops/base/arithmetic_integer.inc ops/base/calendar.h ops/base/divider.h ops/map/layout.h
      ops/map/item.cuh ops/map/staging.cuh
      ops/elementwise/elementary.h ops/elementwise/elementary_complex.h
      include/cleave/runtime.h include/cleave/view.h include/cleave/array.h include/cleave/task.h
      include/cleave/detail/lists.h include/cleave/reduce.h ops/base/kernel.h
      ops/reduce/element.h ops/reduce/job.h
      ops/reduce/rules.cuh ops/reduce/specialised_layout.h ops/reduce/specialised.cuh
      ops/map/tile.cuh ops/elementwise/element.h ops/create/random.h ops/create/generator.h)
  set(embedder ${PROJECT_SOURCE_DIR}/cmake/EmbedHeaders.cmake)
  add_custom_command(OUTPUT embedded_headers.c DEPENDS ${embedder} ${embedded_headers} VERBATIM
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} "-DHEADERS=${embedded_headers}"
            -DOUTPUT=embedded_headers.c -P ${embedder})
  target_sources(cleave_objects PRIVATE ${PROJECT_BINARY_DIR}/embedded_headers.c)
  set_source_files_properties(device/cuda/compiler.c PROPERTIES COMPILE_DEFINITIONS
    "NVRTC_FILE=\"libnvrtc.so.${CUDAToolkit_VERSION_MAJOR}\";TOOLKIT_FOLDER=\"${CUDAToolkit_LIBRARY_DIR}\"")

  add_library(cleave_kernels OBJECT ${CLEAVE_KERNEL_SOURCES})
  target_link_libraries(cleave_kernels PUBLIC cleave_internal)
  target_sources(cleave PRIVATE $<TARGET_OBJECTS:cleave_kernels>)
  # Static, so that the library loads on a machine without the toolkit or a driver.
  target_link_libraries(cleave PRIVATE CUDA::cudart_static)
  set_target_properties(cleave PROPERTIES LINKER_LANGUAGE CXX)
endif()

# Loaded only by a process that is one of several ranks.
if(CLEAVE_WITH_MPI)
  add_library(cleave-mpi MODULE ${mpi_sources})
  target_include_directories(cleave-mpi PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(cleave-mpi PRIVATE PkgConfig::STARPU_MPI MPI::MPI_C ${CMAKE_DL_LIBS})
  set_target_properties(cleave-mpi PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  add_dependencies(cleave cleave-mpi)
endif()
