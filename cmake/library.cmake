# libstealbench: locks/ and pool/, on libc and pthreads alone.
file(GLOB_RECURSE SB_LIBRARY_SOURCES CONFIGURE_DEPENDS
  ${PROJECT_SOURCE_DIR}/locks/*.c ${PROJECT_SOURCE_DIR}/pool/*.c ${PROJECT_SOURCE_DIR}/pool/*.S)

function(sb_add_library name kind)
  add_library(${name} ${kind} ${SB_LIBRARY_SOURCES})
  target_include_directories(${name}
    PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/locks/include>
           $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/pool/include>
    PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PUBLIC Threads::Threads)
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
endfunction()

sb_add_library(stealbench STATIC)
add_library(stealbench::stealbench ALIAS stealbench)
