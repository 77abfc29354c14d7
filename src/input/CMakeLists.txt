# Only its headers: libarchive.cpp loads the library when it is first needed.
find_package(LibArchive REQUIRED)

fabscope_layer(input USES base LIBRARIES PkgConfig::isal PkgConfig::zstd ${CMAKE_DL_LIBS})
target_include_directories(fabscope_input SYSTEM PRIVATE ${LibArchive_INCLUDE_DIRS})
