include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/stealbench)
install(TARGETS stealbench stealbench_shared EXPORT stealbench
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR} ${CMAKE_INSTALL_INCLUDEDIR}/stealbench/libc)
install(DIRECTORY locks/include/ pool/include/ TYPE INCLUDE FILES_MATCHING PATTERN *.h)
install(EXPORT stealbench NAMESPACE stealbench:: FILE stealbench-targets.cmake
  DESTINATION ${package_dir})
write_basic_package_version_file(stealbench-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/stealbench-config.cmake ${PROJECT_BINARY_DIR}/stealbench-config-version.cmake
  DESTINATION ${package_dir})
configure_file(cmake/stealbench.pc.in stealbench.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/stealbench.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set(doc_dir ${CMAKE_INSTALL_DATAROOTDIR}/doc/stealbench)
install(FILES LICENSE DESTINATION ${doc_dir} RENAME copyright)
install(DIRECTORY docs DESTINATION ${doc_dir} FILES_MATCHING PATTERN *.md)
install(DIRECTORY examples DESTINATION ${doc_dir} FILES_MATCHING PATTERN *.c)

if(SB_HARNESS)
  install(TARGETS stealbench_program)
  install(DIRECTORY harness/experiments DESTINATION ${SB_DATA_DIR})
  install(DIRECTORY scripts DESTINATION ${SB_DATA_DIR}
    PATTERN *.sh PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE
                             WORLD_READ WORLD_EXECUTE
    PATTERN lint.sh EXCLUDE PATTERN method EXCLUDE PATTERN __pycache__ EXCLUDE)
  # For `stealbench peers`.
  file(GLOB peer_folders CONFIGURE_DEPENDS workloads/peers/*/build.sh)
  list(TRANSFORM peer_folders REPLACE "/build\\.sh$" "")
  install(DIRECTORY ${peer_folders}
    DESTINATION ${SB_DATA_DIR}/workloads/peers PATTERN target EXCLUDE PATTERN Cargo.lock EXCLUDE)

  # The page is made from the program's help, and so needs a program that runs here.
  if(NOT CMAKE_CROSSCOMPILING)
    install(CODE "
      include([[${PROJECT_SOURCE_DIR}/cmake/man_page.cmake]])
      sb_write_man_page([[$<TARGET_FILE:stealbench_program>]]
        [[${PROJECT_SOURCE_DIR}/docs/stealbench.1.in]] [[${PROJECT_BINARY_DIR}/stealbench.1]])")
    install(FILES ${PROJECT_BINARY_DIR}/stealbench.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  endif()
endif()

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/package.cmake)
endif()
