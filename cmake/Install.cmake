include(GNUInstallDirs)

install(TARGETS fabscope)
install(DIRECTORY examples schemas DESTINATION ${CMAKE_INSTALL_DATADIR}/fabscope)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES README.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The fabscope developers")
set(CPACK_PACKAGE_DESCRIPTION
    "Checks InfiniBand, RoCE and Omni-Path fabrics, hosts and packet captures,\nnames the cable, host or flow at fault, and says what to do.")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS mstflint)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
include(CPack)
