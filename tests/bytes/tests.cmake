# Properties of the bytes that operations move. Each file of the folder adds its own.
file(GLOB bytes_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.c)
add_executable(bytes ${bytes_sources})
target_link_libraries(bytes PRIVATE cleave_for_tests)
add_dependencies(test_programs bytes)
cleave_add_test(bytes bytes cpu)
