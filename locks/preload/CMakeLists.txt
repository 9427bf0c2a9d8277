# What the interposer and the stealbench program share.
add_library(sb_preload_protocol STATIC plugin_file.c)
sb_offer_headers(sb_preload_protocol PUBLIC
  ${CMAKE_CURRENT_SOURCE_DIR}/plugin_file.h ${CMAKE_CURRENT_SOURCE_DIR}/protocol.h)
target_include_directories(sb_preload_protocol PUBLIC ${PROJECT_SOURCE_DIR}/locks/include)
target_link_libraries(sb_preload_protocol PUBLIC ${CMAKE_DL_LIBS})
set_target_properties(sb_preload_protocol PROPERTIES
  POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
