add_library(library STATIC)
target_link_libraries(library PUBLIC Cleave::cleave)
cleave_add_kernels(library ../kernel.c)
