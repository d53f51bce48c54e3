# Every installed path is relative to the file that holds it, so the tree may be moved.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

install(TARGETS cleave EXPORT Cleave INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/cleave TYPE INCLUDE)
install(FILES README.md TYPE DOC OPTIONAL)
install(DIRECTORY docs TYPE DOC OPTIONAL)
# A StarPU outside the loader's own folders, as on a cluster, stays within reach.
set_target_properties(cleave PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)

if(TARGET cleave-mpi)
  install(TARGETS cleave-mpi LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
  set_target_properties(cleave-mpi PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
endif()

if(TARGET cleave_command)
  install(TARGETS cleave_command)
  file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(cleave_command PROPERTIES INSTALL_RPATH $ORIGIN/${bin_to_lib}
                                                  INSTALL_RPATH_USE_LINK_PATH ON)
  file(RELATIVE_PATH bin_to_data ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_DATADIR})
  configure_file(cmake/cleave-scale.in cleave-scale @ONLY)
  install(PROGRAMS ${PROJECT_BINARY_DIR}/cleave-scale TYPE BIN)
  install(DIRECTORY scripts/scaling DESTINATION ${CMAKE_INSTALL_DATADIR}/cleave
          FILES_MATCHING PATTERN *.py PATTERN __pycache__ EXCLUDE)
endif()

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Cleave)
install(EXPORT Cleave NAMESPACE Cleave:: FILE CleaveTargets.cmake DESTINATION ${package_folder})
configure_file(cmake/CleaveConfig.cmake.in CleaveConfig.cmake @ONLY)
write_basic_package_version_file(CleaveConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/CleaveConfig.cmake cmake/Kernels.cmake
              ${PROJECT_BINARY_DIR}/CleaveConfigVersion.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/cleave.pc.in cleave.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/cleave.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME cleave-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_SOURCE_GENERATOR TGZ)
  set(CPACK_SOURCE_PACKAGE_FILE_NAME cleave-${PROJECT_VERSION})
  set(CPACK_SOURCE_IGNORE_FILES "^${PROJECT_SOURCE_DIR}/(build[^/]*|[.]git|[.]venv)/"
                                "/([.][a-z]+_cache|__pycache__)/")
  set(CPACK_VERBATIM_VARIABLES ON)
  include(CPack)
endif()
