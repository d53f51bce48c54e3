# Against the shared library, as a user's program is.
add_executable(abi_released ${CMAKE_CURRENT_LIST_DIR}/released.c)
target_link_libraries(abi_released PRIVATE cleave PkgConfig::CMOCKA ${CMAKE_DL_LIBS})
cleave_add_test(abi_released abi_released cpu)
