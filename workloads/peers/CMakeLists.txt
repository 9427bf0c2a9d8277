# The peers that run in process, and our side of those that are programs of their own, which
# scripts/build-peers.sh builds.
target_sources(sb_workloads PRIVATE locations.c process.c programs.c runtimes.c locks.c)
target_link_libraries(sb_workloads PUBLIC ${CMAKE_DL_LIBS})
target_compile_definitions(sb_workloads PRIVATE SB_PEERS_FOLDER="${PROJECT_SOURCE_DIR}/build-peers"
  SB_VERSION="${PROJECT_VERSION}" SB_DATA_FROM_BIN="${SB_DATA_FROM_BIN}"
  SB_MODULES_FROM_BIN="${SB_MODULES_FROM_BIN}")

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
sb_add_peer_module(sb_peer_tbb native/tbb.cc TBB::tbb SB_TBB_MODULE)
if(TARGET sb_peer_tbb)
  target_sources(sb_peer_tbb PRIVATE ../forkjoin/uts_tree.c)
  target_link_libraries(sb_peer_tbb PRIVATE PkgConfig::NETTLE)
endif()

find_package(OpenMP QUIET COMPONENTS C)
sb_add_peer_module(sb_peer_openmp native/openmp.c OpenMP::OpenMP_C SB_OPENMP_MODULE)

# Concurrency Kit's locks are all in its headers.
unset(CK_FOUND CACHE)
pkg_check_modules(CK QUIET ck)
if(CK_FOUND)
  target_include_directories(sb_workloads SYSTEM PRIVATE ${CK_INCLUDE_DIRS})
  target_compile_definitions(sb_workloads PRIVATE SB_CK_VERSION="${CK_VERSION}")
endif()

find_path(NSYNC_INCLUDE_DIR nsync_mu.h)
find_library(NSYNC_LIBRARY nsync)
if(NSYNC_INCLUDE_DIR AND NSYNC_LIBRARY)
  target_include_directories(sb_workloads SYSTEM PRIVATE ${NSYNC_INCLUDE_DIR})
  target_link_libraries(sb_workloads PRIVATE ${NSYNC_LIBRARY})
  target_compile_definitions(sb_workloads PRIVATE SB_HAVE_NSYNC)
endif()
