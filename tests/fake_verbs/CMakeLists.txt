add_library(fake_verbs MODULE library.cpp transport.cpp null.cpp)
target_link_libraries(fake_verbs PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
add_library(no_ipv6 MODULE no_ipv6.cpp)

foreach(module fake_verbs no_ipv6)
  set_target_properties(${module} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  fabscope_warnings(${module})
  add_dependencies(test_helpers ${module})
endforeach()
