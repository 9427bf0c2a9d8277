# libstealbench: locks/ and pool/, on libc and pthreads alone.
file(GLOB_RECURSE SB_LIBRARY_SOURCES CONFIGURE_DEPENDS
  ${PROJECT_SOURCE_DIR}/locks/*.c ${PROJECT_SOURCE_DIR}/pool/*.c ${PROJECT_SOURCE_DIR}/pool/*.S)

# <stealbench/unstable.h>: what the workloads and the harness may use beyond the public headers.
set(SB_UNSTABLE_DIR ${PROJECT_SOURCE_DIR}/locks/unstable)
add_library(sb_unstable INTERFACE)
target_include_directories(sb_unstable INTERFACE ${SB_UNSTABLE_DIR})
target_link_libraries(sb_unstable INTERFACE stealbench)

function(sb_add_library name kind)
  add_library(${name} ${kind} ${SB_LIBRARY_SOURCES})
  target_include_directories(${name}
    PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/locks/include>
           $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/pool/include>
    PRIVATE ${PROJECT_SOURCE_DIR} ${SB_UNSTABLE_DIR})
  target_link_libraries(${name} PUBLIC Threads::Threads)
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
endfunction()

sb_add_library(stealbench STATIC)
add_library(stealbench::stealbench ALIAS stealbench)

# The same objects. It is never unloaded: its threads and their destructors outlive a dlclose.
add_library(stealbench_shared SHARED $<TARGET_OBJECTS:stealbench>)
add_library(stealbench::shared ALIAS stealbench_shared)
add_dependencies(stealbench_shared stealbench)
target_include_directories(stealbench_shared INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/locks/include>
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/pool/include>)
target_link_libraries(stealbench_shared PUBLIC Threads::Threads)
target_link_options(stealbench_shared PRIVATE LINKER:-z,nodelete)
set_target_properties(stealbench_shared PROPERTIES OUTPUT_NAME stealbench EXPORT_NAME shared
  LINKER_LANGUAGE C VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
if(NOT SB_INSTALL)
  set_target_properties(stealbench_shared PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
