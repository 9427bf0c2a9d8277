# What the interposer and the stealbench program share.
add_library(sb_preload_protocol STATIC plugin_file.c)
sb_offer_headers(sb_preload_protocol PUBLIC
  ${CMAKE_CURRENT_SOURCE_DIR}/plugin_file.h ${CMAKE_CURRENT_SOURCE_DIR}/profile.h
  ${CMAKE_CURRENT_SOURCE_DIR}/protocol.h)
target_include_directories(sb_preload_protocol PUBLIC ${PROJECT_SOURCE_DIR}/locks/include)
target_link_libraries(sb_preload_protocol PUBLIC ${CMAKE_DL_LIBS})
set_target_properties(sb_preload_protocol PROPERTIES
  POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)

add_library(sb_preload MODULE condition.c entry.c layout.c monitor.c mutex.c profile.c support.c
  $<TARGET_OBJECTS:stealbench_locks>)
sb_offer_headers(sb_preload PRIVATE
  ${CMAKE_CURRENT_SOURCE_DIR}/monitor.h ${CMAKE_CURRENT_SOURCE_DIR}/preload.h)
target_link_libraries(sb_preload PRIVATE sb_preload_protocol sb_lock_table sb_locks_headers
  Threads::Threads)
# It brings no other library into the program, and never enters the loader to bind a symbol late.
target_link_options(sb_preload PRIVATE -static-libgcc LINKER:-z,now LINKER:-Bsymbolic
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(sb_preload PROPERTIES OUTPUT_NAME stealbench-preload
  C_VISIBILITY_PRESET hidden LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
if(SB_INSTALL)
  install(TARGETS sb_preload LIBRARY DESTINATION ${SB_MODULE_DIR})
endif()
