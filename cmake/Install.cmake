include(GNUInstallDirs)

install(TARGETS fabscope)
install(DIRECTORY examples schemas DESTINATION ${CMAKE_INSTALL_DATADIR}/fabscope)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES README.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)

# fabscope-mpi is a package of its own, so that fabscope's needs no MPI. A site builds its own from the source.
install(FILES src/mesh/mpi/main.cpp DESTINATION ${CMAKE_INSTALL_DATADIR}/fabscope RENAME fabscope-mpi.cpp)
if(TARGET fabscope-mpi)
  install(TARGETS fabscope-mpi COMPONENT mpi)
endif()
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_UNSPECIFIED_PACKAGE_NAME fabscope)
set(CPACK_DEBIAN_UNSPECIFIED_PACKAGE_SUGGESTS "fabscope-mpi, mstflint")
set(CPACK_DEBIAN_MPI_PACKAGE_DEPENDS fabscope)
set(CPACK_DEBIAN_MPI_DESCRIPTION "Lets fabscope mesh run under the distribution's MPI.")

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The fabscope developers")
set(CPACK_PACKAGE_DESCRIPTION
    "Checks InfiniBand, RoCE and Omni-Path fabrics, hosts and packet captures,\nnames the cable, host or flow at fault, and says what to do.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
include(CPack)
