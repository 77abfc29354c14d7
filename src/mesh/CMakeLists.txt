fabscope_layer(mesh USES bench topology LIBRARIES nlohmann_json::nlohmann_json)

# Optional: without it, everything but `fabscope mesh` works.
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI COMPONENTS CXX)
if(MPI_FOUND)
  add_executable(fabscope-mpi mpi/main.cpp)
  target_link_libraries(fabscope-mpi PRIVATE MPI::MPI_CXX)
  fabscope_warnings(fabscope-mpi)
endif()
