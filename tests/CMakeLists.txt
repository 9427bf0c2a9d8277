find_package(PkgConfig REQUIRED)
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# What the tests share.
file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(sb_test_support OBJECT ${support})
target_compile_definitions(sb_test_support PRIVATE SB_TESTING)
target_include_directories(sb_test_support PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(sb_test_support PRIVATE sb_unstable PkgConfig::CMOCKA)

# The library again, with its race points live. clang-tidy need not read it a second time.
sb_add_library(stealbench_testing EXPORT_COMPILE_COMMANDS OFF)
target_sources(stealbench_testing PRIVATE $<TARGET_OBJECTS:sb_test_support>)
target_compile_definitions(stealbench_testing PUBLIC SB_TESTING SB_CHECKED)
if(CMAKE_CROSSCOMPILING_EMULATOR)
  target_compile_definitions(stealbench_testing PUBLIC SB_EMULATED)
endif()
target_include_directories(stealbench_testing PUBLIC ${PROJECT_SOURCE_DIR} ${SB_UNSTABLE_DIR})
target_link_libraries(stealbench_testing PUBLIC PkgConfig::CMOCKA)
# For support/faults.c.
foreach(name malloc calloc aligned_alloc realloc free mmap munmap pthread_create pthread_join)
  target_link_options(stealbench_testing INTERFACE LINKER:--wrap=${name})
endforeach()

# Each FOLDER/NAME_test.c becomes the test FOLDER.NAME, labelled FOLDER.
function(sb_add_c_tests folder library)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*_test.c)
  foreach(source ${sources})
    get_filename_component(stem ${source} NAME_WE)
    string(REGEX REPLACE "_test$" "" name ${stem})
    add_executable(${folder}_${stem} ${source})
    target_include_directories(${folder}_${stem} PRIVATE ${PROJECT_SOURCE_DIR})
    target_link_libraries(${folder}_${stem} PRIVATE ${library} PkgConfig::CMOCKA)
    add_test(NAME ${folder}.${name} COMMAND ${folder}_${stem})
    set_tests_properties(${folder}.${name} PROPERTIES TIMEOUT 180 LABELS ${folder})
  endforeach()
endfunction()

function(sb_add_pytest name label path)
  set(environment STEALBENCH=${PROJECT_BINARY_DIR}/stealbench
    PYTHONPATH=${PROJECT_SOURCE_DIR}/scripts PYTHONDONTWRITEBYTECODE=1)
  add_test(NAME ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    COMMAND ${SB_PYTHON} -m pytest -q -p no:cacheprovider ${path})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300 LABELS ${label} ENVIRONMENT "${environment}")
endfunction()

# Each FOLDER/test_NAME.py becomes the test FOLDER.NAME, labelled FOLDER.
function(sb_add_python_tests folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/test_*.py)
  foreach(source ${sources})
    get_filename_component(stem ${source} NAME_WE)
    string(REGEX REPLACE "^test_" "" name ${stem})
    sb_add_pytest(${folder}.${name} ${folder} ${source})
  endforeach()
endfunction()

sb_add_c_tests(locks stealbench_testing)
file(GLOB classic_locks CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/locks/classic/*.c)
target_sources(locks_conformance_test PRIVATE ${classic_locks})
sb_add_c_tests(pool "stealbench_testing;m")
sb_add_c_tests(vthread "stealbench_testing;m")

# This test has its own copy of the code that forks and joins, which counts its steps.
foreach(name deque fork join run scan task worker)
  target_sources(pool_bounds_test PRIVATE ${PROJECT_SOURCE_DIR}/pool/${name}.c)
endforeach()
target_compile_options(pool_bounds_test PRIVATE -fsanitize-coverage=trace-pc)

# This one again, optimised as one program with the library as users get it. A sanitizer would
# change the very code that is in question.
if(NOT SB_SANITIZE)
  add_executable(vthread_migration_lto_test vthread/migration_test.c support/race.c
    ${SB_LIBRARY_SOURCES})
  set_source_files_properties(support/race.c PROPERTIES COMPILE_DEFINITIONS SB_TESTING)
  target_include_directories(vthread_migration_lto_test PRIVATE ${PROJECT_SOURCE_DIR}
    ${SB_UNSTABLE_DIR} $<TARGET_PROPERTY:stealbench,INTERFACE_INCLUDE_DIRECTORIES>)
  target_compile_options(vthread_migration_lto_test PRIVATE -O2)
  target_link_libraries(vthread_migration_lto_test PRIVATE Threads::Threads PkgConfig::CMOCKA m)
  set_target_properties(vthread_migration_lto_test PROPERTIES
    INTERPROCEDURAL_OPTIMIZATION ON EXPORT_COMPILE_COMMANDS OFF)
  add_test(NAME vthread.migration_lto COMMAND vthread_migration_lto_test)
  set_tests_properties(vthread.migration_lto PROPERTIES TIMEOUT 180 LABELS vthread)
endif()

if(SB_HARNESS)
  add_executable(pool_cxx_test pool/cxx_test.cc)
  target_link_libraries(pool_cxx_test PRIVATE stealbench)
  add_test(NAME pool.cxx COMMAND pool_cxx_test)
  set_tests_properties(pool.cxx PROPERTIES TIMEOUT 60 LABELS pool)

  add_executable(vthread_exceptions_test vthread/exceptions_test.cc)
  target_link_libraries(vthread_exceptions_test PRIVATE stealbench)
  add_test(NAME vthread.exceptions COMMAND vthread_exceptions_test)
  set_tests_properties(vthread.exceptions PROPERTIES TIMEOUT 60 LABELS vthread)

  sb_add_c_tests(workloads sb_workloads)
  sb_add_c_tests(harness sb_harness)
  add_executable(csv_echo cli/csv_echo.c)
  target_link_libraries(csv_echo PRIVATE sb_harness)
  add_executable(stopping_rule cli/stopping_rule.c)
  target_link_libraries(stopping_rule PRIVATE sb_harness)
  add_subdirectory(preload)
  sb_add_python_tests(cli)
  # In one process, since importing the packages takes longer than most of these files do.
  sb_add_pytest(report.all report tests/report)
  sb_add_python_tests(setup)
  # The longest start first, so that they do not run alone at the end.
  set_tests_properties(report.all cli.resume PROPERTIES COST 100)
  # A wait is a cause only if a CPU is free meanwhile, so beside other tests none would be.
  set_tests_properties(cli.contention PROPERTIES RUN_SERIAL TRUE)
endif()
