# The table of locks.
sb_add_folder(sb_lock_table .)
target_link_libraries(sb_lock_table PRIVATE sb_locks_headers stealbench)
target_include_directories(sb_lock_table PUBLIC ${PROJECT_SOURCE_DIR}/locks/include)
set_target_properties(sb_lock_table PROPERTIES
  POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
