# What the interposer and the stealbench program share.
add_library(sb_preload_protocol STATIC plugin_file.c)
sb_offer_headers(sb_preload_protocol PUBLIC
  ${CMAKE_CURRENT_SOURCE_DIR}/plugin_file.h ${CMAKE_CURRENT_SOURCE_DIR}/profile.h
  ${CMAKE_CURRENT_SOURCE_DIR}/protocol.h)
target_include_directories(sb_preload_protocol PUBLIC ${PROJECT_SOURCE_DIR}/locks/include)
target_link_libraries(sb_preload_protocol PUBLIC ${CMAKE_DL_LIBS})
set_target_properties(sb_preload_protocol PROPERTIES
  POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)

function(sb_add_interposer target name)
  add_library(${target} MODULE entry.c layout.c support.c ${ARGN})
  sb_offer_headers(${target} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR}/monitor.h
    ${CMAKE_CURRENT_SOURCE_DIR}/preload.h ${CMAKE_CURRENT_SOURCE_DIR}/profiler/profiler.h)
  target_link_libraries(${target} PRIVATE sb_preload_protocol sb_locks_headers Threads::Threads)
  # It brings no other library into the program, and never enters the loader to bind a symbol late.
  target_link_options(${target} PRIVATE -static-libgcc LINKER:-z,now LINKER:-Bsymbolic
    LINKER:--hash-style=gnu LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name}
    C_VISIBILITY_PRESET hidden LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
endfunction()

sb_add_interposer(sb_preload stealbench-preload
  condition.c loader.c monitor.c mutex.c redirect.c start.c $<TARGET_OBJECTS:stealbench_locks>)
target_link_libraries(sb_preload PRIVATE sb_lock_table)
set_source_files_properties(loader.c PROPERTIES
  COMPILE_OPTIONS "-O2;-foptimize-sibling-calls;-fno-stack-protector;-fno-sanitize=all")

sb_add_interposer(sb_profiler stealbench-profiler ../clock.c profiler/events.c profiler/mutexes.c
  profiler/openmp.c profiler/places.c profiler/threads.c profiler/waits.c)

if(SB_INSTALL)
  install(TARGETS sb_preload sb_profiler LIBRARY DESTINATION ${SB_MODULE_DIR})
endif()
