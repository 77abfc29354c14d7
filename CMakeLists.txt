cmake_minimum_required(VERSION 3.25)
project(fabscope VERSION 0.1.0 DESCRIPTION "Finds what is wrong with an RDMA fabric" LANGUAGES C CXX)

option(FABSCOPE_TESTS "Build the unit tests" OFF)
option(FABSCOPE_FUZZERS "Link the fuzz targets with libFuzzer (needs Clang)" OFF)
option(FABSCOPE_BUNDLE "Compile the files of each folder as one unit" OFF)
option(FABSCOPE_PRECOMPILE "Precompile the common outside headers (needs Clang)" OFF)
option(FABSCOPE_WERROR "Treat compiler warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
# The per-packet path crosses several files.
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION_RELEASE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

find_package(fmt REQUIRED)
find_package(tl-expected REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)
find_package(TBB REQUIRED)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(isal REQUIRED IMPORTED_TARGET libisal)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)

include(cmake/Layer.cmake)
add_subdirectory(src)
include(cmake/Install.cmake)

add_subdirectory(bench)

enable_testing()
add_subdirectory(tests)
