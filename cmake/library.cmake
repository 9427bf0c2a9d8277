# libstealbench: locks/ and pool/, on libc and pthreads alone.

# <stealbench/unstable.h>: what the workloads and the harness may use beyond the public headers.
set(SB_UNSTABLE_DIR ${PROJECT_SOURCE_DIR}/locks/unstable)
add_library(sb_unstable INTERFACE)
target_include_directories(sb_unstable INTERFACE ${SB_UNSTABLE_DIR})
target_link_libraries(sb_unstable INTERFACE stealbench)

# Each folder of the library sees its own headers and those of the folders that it uses:
#
#     pool/vthread, pool/io, pool/patterns -> pool -> pool/system -> locks
#
# sb_library_folder(FOLDER [USED_FOLDER]) declares one. See folder.cmake for how that is enforced.
set(SB_LIBRARY_FOLDERS "")
function(sb_library_folder folder)
  string(MAKE_C_IDENTIFIER sb_${folder}_headers target)
  add_library(${target} INTERFACE)
  file(GLOB headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.h)
  sb_offer_headers(${target} INTERFACE ${headers})
  foreach(used ${ARGN})
    string(MAKE_C_IDENTIFIER sb_${used}_headers used_target)
    target_link_libraries(${target} INTERFACE ${used_target})
  endforeach()
  set(SB_LIBRARY_FOLDERS ${SB_LIBRARY_FOLDERS} ${folder} PARENT_SCOPE)
endfunction()

sb_library_folder(locks)
sb_library_folder(pool/system locks)
sb_library_folder(pool pool/system)
sb_library_folder(pool/patterns pool)
sb_library_folder(pool/io pool)
sb_library_folder(pool/vthread pool)
target_include_directories(sb_locks_headers INTERFACE
  ${PROJECT_SOURCE_DIR}/locks/include ${SB_UNSTABLE_DIR})
target_include_directories(sb_pool_system_headers INTERFACE ${PROJECT_SOURCE_DIR}/pool/include)

# Sets `result` to the sources that lie directly in `folder`.
function(sb_library_sources result folder)
  file(GLOB sources CONFIGURE_DEPENDS
    ${PROJECT_SOURCE_DIR}/${folder}/*.c ${PROJECT_SOURCE_DIR}/${folder}/*.S)
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

# Every source, for a test that compiles the library as part of one program.
set(SB_LIBRARY_SOURCES "")
foreach(folder ${SB_LIBRARY_FOLDERS})
  sb_library_sources(sources ${folder})
  list(APPEND SB_LIBRARY_SOURCES ${sources})
endforeach()

set(SB_PUBLIC_INCLUDES
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/locks/include>
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/locks/include/stealbench/libc>
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/pool/include>)

# sb_add_library(NAME [PROPERTY VALUE]...)
# A static library made of one object target for each folder, such as NAME_pool_io. The objects are
# compiled with NAME's definitions and the given properties, and listed in its property SB_OBJECTS.
function(sb_add_library name)
  set(objects "")
  foreach(folder ${SB_LIBRARY_FOLDERS})
    string(MAKE_C_IDENTIFIER ${folder} part)
    sb_library_sources(sources ${folder})
    add_library(${name}_${part} OBJECT ${sources})
    target_link_libraries(${name}_${part} PRIVATE sb_${part}_headers Threads::Threads)
    target_compile_definitions(${name}_${part} PRIVATE
      $<TARGET_PROPERTY:${name},COMPILE_DEFINITIONS>)
    set_target_properties(${name}_${part} PROPERTIES
      POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden ${ARGN})
    list(APPEND objects $<TARGET_OBJECTS:${name}_${part}>)
  endforeach()
  add_library(${name} STATIC ${objects})
  target_include_directories(${name} INTERFACE ${SB_PUBLIC_INCLUDES})
  target_link_libraries(${name} PUBLIC Threads::Threads)
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE C SB_OBJECTS "${objects}")
endfunction()

sb_add_library(stealbench)
add_library(stealbench::stealbench ALIAS stealbench)

# The same objects. It is never unloaded: its threads and their destructors outlive a dlclose.
get_target_property(objects stealbench SB_OBJECTS)
add_library(stealbench_shared SHARED ${objects})
add_library(stealbench::shared ALIAS stealbench_shared)
target_include_directories(stealbench_shared INTERFACE ${SB_PUBLIC_INCLUDES})
target_link_libraries(stealbench_shared PUBLIC Threads::Threads)
target_link_options(stealbench_shared PRIVATE LINKER:-z,nodelete)
set_target_properties(stealbench_shared PROPERTIES OUTPUT_NAME stealbench EXPORT_NAME shared
  LINKER_LANGUAGE C SOVERSION 1)

# Without it, a large frame could jump over the guard below a virtual thread's stack.
foreach(target stealbench stealbench_shared)
  target_compile_options(${target} INTERFACE $<$<COMPILE_LANGUAGE:C,CXX>:-fstack-clash-protection>)
endforeach()

if(NOT SB_INSTALL)
  set_target_properties(stealbench_shared PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
