file(GLOB npb_programs CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/npb/??.c)
cleave_add_kernels(cleave_command_objects ${npb_programs})
