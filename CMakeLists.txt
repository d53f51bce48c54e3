cmake_minimum_required(VERSION 3.22)

file(STRINGS include/cleave/status.h version_lines REGEX "define CLEAVE_VERSION_")
string(REGEX MATCHALL "[0-9]+" version_numbers "${version_lines}")
list(JOIN version_numbers "." version)
project(Cleave VERSION ${version} LANGUAGES C
        DESCRIPTION "Partitioned arrays and tasks across GPUs")

set(CLEAVE_CUDA AUTO CACHE STRING "Build the CUDA back end: AUTO, ON or OFF")
set(CLEAVE_MPI AUTO CACHE STRING "Build the module for running across ranks: AUTO, ON or OFF")
set(CLEAVE_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined or thread")
option(CLEAVE_WERROR "Treat warnings as errors" OFF)
option(CLEAVE_APPS "Build the cleave command and the examples" ${PROJECT_IS_TOP_LEVEL})
option(CLEAVE_INSTALL "Add the install and package rules" ${PROJECT_IS_TOP_LEVEL})
option(CLEAVE_TESTS "Build the tests" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

include(cmake/Dependencies.cmake)
include(cmake/Flags.cmake)
include(cmake/Library.cmake)
set_property(GLOBAL PROPERTY CLEAVE_USES_GPUS ${CLEAVE_WITH_CUDA})
include(cmake/Kernels.cmake)

# Takes the CUDA sources that cleave_add_kernels made out of an object library, so that each program
# that links it can compile them in its own way: for a GPU, or for the tests' double.
function(cleave_take_gpu_sources result target)
  get_target_property(sources ${target} SOURCES)
  set(taken ${sources})
  list(FILTER taken INCLUDE REGEX "\\.cu$")
  list(FILTER sources EXCLUDE REGEX "\\.cu$")
  set_property(TARGET ${target} PROPERTY SOURCES ${sources})
  set(${result} ${taken} PARENT_SCOPE)
endfunction()

if(CLEAVE_APPS)
  add_subdirectory(apps)
  if(CLEAVE_WITH_CUDA)
    # CUB is slow to compile, and only benchmarks need it.
    add_subdirectory(apps/bench/gpu EXCLUDE_FROM_ALL)
  endif()
endif()
if(CLEAVE_INSTALL)
  include(cmake/Install.cmake)
endif()
if(CLEAVE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
