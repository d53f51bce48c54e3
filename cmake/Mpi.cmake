# Sets CLEAVE_WITH_MPI, if there is an MPI and a StarPU-MPI that was built with it.
set(CLEAVE_WITH_MPI OFF)
if(NOT CLEAVE_MPI)
  return()
endif()

# The names of MPI's libraries among a shared library's entries of one kind: SONAME or NEEDED.
function(cleave_list_mpi_names result kind)
  execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${ARGN} OUTPUT_VARIABLE headers ERROR_QUIET)
  string(REGEX MATCHALL "${kind} +libmpi[a-z_]*\\.so[.0-9]*" names "${headers}")
  list(TRANSFORM names REPLACE "^${kind} +" "")
  set(${result} ${names} PARENT_SCOPE)
endfunction()

string(REGEX MATCH "^[0-9]+\\.[0-9]+" starpu_series ${STARPU_VERSION})
pkg_check_modules(STARPU_MPI QUIET IMPORTED_TARGET starpumpi-${starpu_series})

# scripts/build-starpu notes the compiler that it was given. The launcher lies beside the compiler.
if(STARPU_MPI_FOUND AND NOT MPI_C_COMPILER)
  pkg_get_variable(starpus_mpicc starpumpi-${starpu_series} mpicc)
  if(starpus_mpicc)
    set(MPI_C_COMPILER ${starpus_mpicc} CACHE FILEPATH "MPI compiler for C" FORCE)
  endif()
endif()
if(MPI_C_COMPILER MATCHES "^(.*)mpicc([^/]*)$")
  find_program(MPIEXEC_EXECUTABLE ${CMAKE_MATCH_1}mpiexec${CMAKE_MATCH_2})
endif()
find_package(MPI QUIET COMPONENTS C)

if(NOT STARPU_MPI_FOUND OR NOT MPI_C_FOUND)
  if(NOT CLEAVE_MPI STREQUAL "AUTO")
    message(FATAL_ERROR "CLEAVE_MPI is on, but MPI or StarPU-MPI was not found")
  endif()
  return()
endif()

# MPI's libraries have the same functions but not the same types, so a mixed pair links and crashes.
set(starpu_mpi_library ${STARPU_MPI_LINK_LIBRARIES})
list(FILTER starpu_mpi_library INCLUDE REGEX "starpumpi[^/]*$")
cleave_list_mpi_names(needed_mpi NEEDED ${starpu_mpi_library})
cleave_list_mpi_names(found_mpi SONAME ${MPI_C_LIBRARIES})
set(lacking_mpi ${needed_mpi})
list(REMOVE_ITEM lacking_mpi "" ${found_mpi})
if(NOT found_mpi OR NOT needed_mpi OR NOT lacking_mpi STREQUAL needed_mpi)
  set(CLEAVE_WITH_MPI ON)
  return()
endif()
string(CONCAT mismatch
       "${starpu_mpi_library} was built with another MPI (${needed_mpi}) than that of "
       "${MPI_C_COMPILER} (${found_mpi}). Choose the former with -DMPI_C_COMPILER, or run "
       "'scripts/build-starpu --mpicc ${MPI_C_COMPILER} FOLDER' and put FOLDER/lib/pkgconfig on "
       "PKG_CONFIG_PATH. Either needs a new build folder.")
if(CLEAVE_MPI STREQUAL "AUTO")
  message(WARNING "Cleave is built without MPI: ${mismatch}")
else()
  message(FATAL_ERROR "${mismatch}")
endif()
