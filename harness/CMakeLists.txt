pkg_check_modules(HWLOC REQUIRED IMPORTED_TARGET hwloc>=2.5)
pkg_check_modules(INIH REQUIRED IMPORTED_TARGET inih)
find_library(PFM_LIBRARY pfm REQUIRED)
find_package(benchmark REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c *.cc)
list(FILTER sources EXCLUDE REGEX "/main\\.c$")
add_library(sb_harness STATIC ${sources})
target_link_libraries(sb_harness PUBLIC
  sb_workloads PkgConfig::HWLOC PkgConfig::INIH ${PFM_LIBRARY} benchmark::benchmark)
target_compile_definitions(sb_harness PUBLIC
  SB_VERSION="${PROJECT_VERSION}" SB_SOURCE_DIR="${PROJECT_SOURCE_DIR}" SB_PYTHON="${SB_PYTHON}")
target_compile_definitions(sb_harness PRIVATE SB_DATA_FROM_BIN="${SB_DATA_FROM_BIN}")

add_executable(stealbench_program cli/main.c)
target_link_libraries(stealbench_program PRIVATE sb_harness)
# Trials are forks, so a random code address would be one bias shared by a whole study.
target_link_options(stealbench_program PRIVATE -no-pie)
set_target_properties(stealbench_program PROPERTIES
  OUTPUT_NAME stealbench RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
