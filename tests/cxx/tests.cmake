# cleave.hpp. Its test is built by the project's C++ compiler here, and by clang++ in `check`. nvcc
# builds apps/examples/manual/cxx.cu.
enable_language(CXX)
add_executable(cxx_header ${CMAKE_CURRENT_LIST_DIR}/header.cpp)
target_compile_options(cxx_header PRIVATE -O0 -Wconversion)
target_link_libraries(cxx_header PRIVATE cleave PkgConfig::CMOCKA)
cleave_add_test(cxx/header cxx_header cpu CLEAVE_DEVICES=emu:4)

# These depend on the headers alone, so one preset is enough.
if(CLEAVE_WITH_CUDA AND NOT CLEAVE_SANITIZE)
  foreach(check gcc clang nvcc)
    cleave_add_test(cxx/${check} "${CMAKE_CURRENT_LIST_DIR}/check;${check}" cpu
                    CLEAVE_DEVICES=emu:4 LIBRARY=$<TARGET_FILE:cleave> NVCC=${CMAKE_CUDA_COMPILER})
  endforeach()
endif()
