include(GNUInstallDirs)

install(TARGETS fabscope)
install(DIRECTORY examples schemas DESTINATION ${CMAKE_INSTALL_DATADIR}/fabscope)
install(FILES packaging/alerts.yml DESTINATION ${CMAKE_INSTALL_DATADIR}/fabscope)
install(FILES packaging/fabscope-record.service DESTINATION lib/systemd/system)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES README.md CHANGELOG.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)

set(generated ${PROJECT_BINARY_DIR}/share)
add_custom_command(OUTPUT ${generated}/man/man1/fabscope.1.gz
                   COMMAND ${CMAKE_COMMAND} -E rm -rf ${generated}
                   COMMAND fabscope generate ${generated}
                   COMMAND gzip -9nr ${generated}/man
                   DEPENDS fabscope VERBATIM)
add_custom_target(manuals ALL DEPENDS ${generated}/man/man1/fabscope.1.gz)
install(DIRECTORY ${generated}/ DESTINATION ${CMAKE_INSTALL_DATAROOTDIR})

# Installs FOLDER/NAME as a link to the program. It is relative, so that it holds under any prefix.
function(fabscope_link folder name)
  file(RELATIVE_PATH program /${folder} /${CMAKE_INSTALL_BINDIR}/fabscope)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/links)
  file(CREATE_LINK ${program} ${PROJECT_BINARY_DIR}/links/${name} SYMBOLIC)
  install(FILES ${PROJECT_BINARY_DIR}/links/${name} DESTINATION ${folder})
endfunction()

# Not on PATH, so that the originals can stay installed.
foreach(name qperf ibdump opasaquery opapaextract)
  fabscope_link(lib/fabscope/bin ${name})
endforeach()
fabscope_link(lib/${CMAKE_LIBRARY_ARCHITECTURE}/wireshark/extcap fabscope-extcap)

# fabscope-mpi is a package of its own, so that fabscope's needs no MPI. A site builds its own from the source.
install(FILES src/mesh/mpi/main.cpp DESTINATION ${CMAKE_INSTALL_DATADIR}/fabscope RENAME fabscope-mpi.cpp)
if(TARGET fabscope-mpi)
  install(TARGETS fabscope-mpi COMPONENT mpi)
endif()
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_UNSPECIFIED_PACKAGE_NAME fabscope)
# It is loaded when it is needed, so dpkg-shlibdeps cannot see it.
set(CPACK_DEBIAN_UNSPECIFIED_PACKAGE_DEPENDS libarchive13)
set(CPACK_DEBIAN_UNSPECIFIED_PACKAGE_SUGGESTS "fabscope-mpi, lldpd, mstflint")
set(CPACK_DEBIAN_UNSPECIFIED_PACKAGE_RECOMMENDS ibverbs-providers)
set(CPACK_DEBIAN_UNSPECIFIED_PACKAGE_CONTROL_EXTRA ${PROJECT_SOURCE_DIR}/packaging/prerm)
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
