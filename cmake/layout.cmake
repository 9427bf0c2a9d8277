# Where things are installed. Each is found by a relative path, so that the prefix can move.
include(GNUInstallDirs)
set(SB_DATA_DIR ${CMAKE_INSTALL_DATADIR}/stealbench)
set(SB_MODULE_DIR ${CMAKE_INSTALL_LIBDIR}/stealbench)
file(RELATIVE_PATH SB_DATA_FROM_BIN
  ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_DATADIR}/stealbench)
file(RELATIVE_PATH SB_MODULES_FROM_BIN
  ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/stealbench)
file(RELATIVE_PATH SB_INCLUDE_FROM_LIB ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})

# A dependency from outside the system's folders is still found once installed, unless it lies in
# the source or build tree.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
