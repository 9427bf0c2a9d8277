pkg_check_modules(HWLOC REQUIRED IMPORTED_TARGET hwloc>=2.5)
pkg_check_modules(DW REQUIRED IMPORTED_TARGET libdw)
find_library(PFM_LIBRARY pfm REQUIRED)
find_package(benchmark 1.7 REQUIRED)

# A folder may include those that it uses, and what they use.
sb_add_folder(sb_harness_base base)
target_compile_definitions(sb_harness_base PUBLIC SB_VERSION="${PROJECT_VERSION}"
  SB_SOURCE_DIR="${PROJECT_SOURCE_DIR}" SB_PYTHON="${SB_PYTHON}"
  SB_DATA_FROM_BIN="${SB_DATA_FROM_BIN}")
sb_add_folder(sb_harness_machine machine
  USES sb_harness_base sb_workloads PkgConfig::HWLOC ${PFM_LIBRARY})
sb_add_folder(sb_harness_plan plan USES sb_harness_machine)
sb_add_folder(sb_harness_trial trial USES sb_harness_plan benchmark::benchmark)
sb_add_folder(sb_harness_output output USES sb_harness_trial)
sb_add_folder(sb_harness_study study USES sb_harness_output)
sb_add_folder(sb_harness_program program USES sb_harness_study)
sb_add_folder(sb_harness_contention contention USES sb_harness_base sb_workloads PkgConfig::DW)
sb_add_folder(sb_harness cli USES sb_harness_program sb_harness_contention EXCEPT main.c)

set(revision ${CMAKE_CURRENT_BINARY_DIR}/revision.c)
add_custom_target(sb_revision BYPRODUCTS ${revision}
  COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -DOUTPUT=${revision}
    -P ${PROJECT_SOURCE_DIR}/cmake/revision.cmake)
target_sources(sb_harness_output PRIVATE ${revision})
add_dependencies(sb_harness_output sb_revision)

add_executable(stealbench_program cli/main.c)
target_link_libraries(stealbench_program PRIVATE sb_harness)
set_target_properties(stealbench_program PROPERTIES
  OUTPUT_NAME stealbench RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
