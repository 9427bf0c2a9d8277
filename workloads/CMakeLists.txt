# A hot function's place within a cache line can move its time by a tenth, and would otherwise
# change with every edit elsewhere. The peers in this process get the same.
add_compile_options(-falign-functions=64)

file(GLOB sources CONFIGURE_DEPENDS *.c measure/*.c forkjoin/*.c locks/*.c vthread/*.c latency/*.c machine/*.c)
add_library(sb_workloads STATIC ${sources})
target_include_directories(sb_workloads PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(sb_workloads PUBLIC sb_unstable m)

pkg_check_modules(NETTLE REQUIRED IMPORTED_TARGET nettle)
target_link_libraries(sb_workloads PUBLIC PkgConfig::NETTLE)
add_subdirectory(peers)
