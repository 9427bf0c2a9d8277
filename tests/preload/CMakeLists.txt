# Programs to run under the interposer, which know nothing of stealbench.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
link_libraries(Threads::Threads)

add_executable(hot_lock hot_lock.c)
target_compile_options(hot_lock PRIVATE -g)

add_executable(hot_lock_cxx hot_lock.cc)
target_compile_options(hot_lock_cxx PRIVATE -g)

add_executable(planted planted.c)
target_compile_options(planted PRIVATE -g)

add_library(ticket_plugin MODULE ticket_plugin.c)
target_include_directories(ticket_plugin PRIVATE ${PROJECT_SOURCE_DIR}/locks/include)

add_executable(early_locks early_locks.c)
add_executable(posix_conformance posix_mutexes.c posix_conditions.c posix_processes.c posix.c)
target_link_libraries(posix_conformance PRIVATE PkgConfig::CMOCKA)

# Each program runs natively, which shows that it asks only for what POSIX and glibc promise, and
# then under every lock. A spinning policy is too slow for them on a machine with few CPUs.
foreach(setting native passthrough mutex mutex.park mutex.yield barging fair plugin profile)
  string(REPLACE "." " wait=" keys "lock=${setting}")
  separate_arguments(keys)
  set(launcher exec ${keys} --plugin $<TARGET_FILE:ticket_plugin>)
  if(setting STREQUAL profile)
    set(launcher contention output=show)
  endif()
  foreach(program posix_conformance early_locks)
    add_test(NAME preload.${program}.${setting}
      COMMAND stealbench_program ${launcher} -- $<TARGET_FILE:${program}>)
    set_tests_properties(preload.${program}.${setting} PROPERTIES TIMEOUT 120 LABELS preload)
  endforeach()
endforeach()
