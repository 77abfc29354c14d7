pkg_check_modules(mnl REQUIRED IMPORTED_TARGET libmnl)

add_library(fake_driver MODULE EXCLUDE_FROM_ALL ioctl.cpp netlink.cpp)
set_target_properties(fake_driver PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_link_libraries(fake_driver PRIVATE PkgConfig::mnl ${CMAKE_DL_LIBS})
fabscope_warnings(fake_driver)
add_dependencies(test_helpers fake_driver)
