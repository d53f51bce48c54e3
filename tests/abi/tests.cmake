# Against the shared library, as a user's program is.
add_executable(abi_released ${CMAKE_CURRENT_LIST_DIR}/released.c)
target_link_libraries(abi_released PRIVATE cleave PkgConfig::CMOCKA ${CMAKE_DL_LIBS})
cleave_add_test(abi_released abi_released cpu)
add_executable(abi_kernels ${CMAKE_CURRENT_LIST_DIR}/kernels.c)
target_link_libraries(abi_kernels PRIVATE cleave PkgConfig::CMOCKA)
cleave_add_test(abi_kernels abi_kernels cpu)

# smooth.c and smooth.cu are the example of release 0.1, unchanged: two variants and a weak symbol.
function(cleave_test_released_example program label)
  cleave_add_test(${program} ${program} ${label} ${ARGN})
  set_tests_properties(${program} PROPERTIES PASS_REGULAR_EXPRESSION "^249002 250001\n$")
endfunction()

add_executable(abi_smooth ${CMAKE_CURRENT_LIST_DIR}/smooth.c)
target_link_libraries(abi_smooth PRIVATE cleave)
cleave_test_released_example(abi_smooth cpu CLEAVE_DEVICES=emu:4)
if(CLEAVE_WITH_CUDA)
  cleave_add_program_on_double(abi_smooth-on-double ${CMAKE_CURRENT_LIST_DIR}/smooth.c
                               ${CMAKE_CURRENT_LIST_DIR}/smooth.cu)
  # The strict check fails it if the GPU variant is not found.
  cleave_test_released_example(abi_smooth-on-double double CLEAVE_DEVICES=cuda CLEAVE_CHECK=strict)
endif()
