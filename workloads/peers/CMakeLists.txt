# The peers that run in process. Those in child processes are built by scripts/build-peers.sh.
target_link_libraries(sb_workloads PUBLIC ${CMAKE_DL_LIBS})
target_compile_definitions(sb_workloads PRIVATE SB_PEERS_FOLDER="${PROJECT_SOURCE_DIR}/build-peers")

# Defines `macro` as the module's path, or as an empty string where the library is absent.
function(sb_add_peer_module name source library macro)
  set(path "")
  if(TARGET ${library})
    add_library(${name} MODULE ${source})
    target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
    target_link_libraries(${name} PRIVATE ${library} Threads::Threads m)
    # Calls inside a module are then as direct as they would be in a program.
    set_target_properties(${name} PROPERTIES C_VISIBILITY_PRESET hidden)
    add_dependencies(sb_workloads ${name})
    set(path $<TARGET_FILE:${name}>)
  endif()
  target_compile_definitions(sb_workloads PRIVATE ${macro}="${path}")
endfunction()

find_package(TBB 2021 QUIET CONFIG)
sb_add_peer_module(sb_peer_tbb tbb.cc TBB::tbb SB_TBB_MODULE)
if(TARGET sb_peer_tbb)
  target_sources(sb_peer_tbb PRIVATE ../support/uts_tree.c)
  target_link_libraries(sb_peer_tbb PRIVATE PkgConfig::NETTLE)
endif()

find_package(OpenMP QUIET COMPONENTS C)
sb_add_peer_module(sb_peer_openmp openmp.c OpenMP::OpenMP_C SB_OPENMP_MODULE)
