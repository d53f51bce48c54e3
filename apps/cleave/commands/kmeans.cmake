cleave_add_kernels(cleave_command_objects ${CMAKE_CURRENT_LIST_DIR}/kmeans/kernels.c)
