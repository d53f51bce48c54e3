# Somebody else's project. It fetches Cleave from CLEAVE_URL, or else finds an installed one.
cmake_minimum_required(VERSION 3.22)
project(Outside LANGUAGES C)

if(CLEAVE_URL)
  include(FetchContent)
  FetchContent_Declare(Cleave GIT_REPOSITORY ${CLEAVE_URL} GIT_TAG main)
  FetchContent_MakeAvailable(Cleave)
else()
  find_package(Cleave 0.1 REQUIRED)
endif()

add_executable(outside main.c)
target_link_libraries(outside PRIVATE Cleave::cleave)

# CUDA is enabled only in that folder.
add_subdirectory(library)
file(TOUCH ${CMAKE_CURRENT_BINARY_DIR}/empty.c)
add_executable(program ${CMAKE_CURRENT_BINARY_DIR}/empty.c)
target_link_libraries(program PRIVATE library)
