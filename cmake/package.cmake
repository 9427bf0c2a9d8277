# `cpack` makes a .deb. It keeps its symbols: the cache simulation finds a function by name.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The stealbench authors" CACHE STRING "The package's maintainer")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "benchmarks of work stealing, virtual threads and locks")
set(CPACK_PACKAGE_DESCRIPTION
  "Measures which scheduling and waiting policy wins on a machine. Holds the\n\
runtime that it measures as a C library, with its headers.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
# Whatever the umask of whoever builds it.
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
if(SB_HARNESS)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS
    "python3, python3-jinja2, python3-markdown, python3-matplotlib, python3-numpy, \
python3-pandas, python3-pil, python3-scipy")
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS
    "cargo, default-jdk-headless, golang-go, libbenchmark-tools, valgrind")
endif()
include(CPack)
