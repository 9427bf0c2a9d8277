# Programs to run under the interposer, which know nothing of stealbench.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
link_libraries(Threads::Threads)

add_executable(hot_lock hot_lock.c)
target_compile_options(hot_lock PRIVATE -g)
