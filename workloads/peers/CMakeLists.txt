# The registry, and our side of the peers that are programs, which scripts/build-peers.sh builds.
sb_add_folder(sb_workloads_peers . USES sb_workloads_measure ${CMAKE_DL_LIBS})
target_compile_definitions(sb_workloads_peers PRIVATE
  SB_PEERS_FOLDER="${PROJECT_SOURCE_DIR}/build-peers" SB_VERSION="${PROJECT_VERSION}"
  SB_DATA_FROM_BIN="${SB_DATA_FROM_BIN}" SB_MODULES_FROM_BIN="${SB_MODULES_FROM_BIN}")

# A peer in C or C++ is compiled around the same loops and problems as ours, and sees only these.
set(shared_headers workload.h measure/work.h forkjoin/board.h
  forkjoin/uts_tree.h peers/module.h peers/peer.h)
list(TRANSFORM shared_headers PREPEND ${PROJECT_SOURCE_DIR}/workloads/)
add_library(sb_peer_headers INTERFACE)
sb_offer_headers(sb_peer_headers INTERFACE ${shared_headers})

# Locks are linked into the program.
sb_add_folder(sb_workloads_native native USES sb_peer_headers sb_lock_table
  EXCEPT openmp.c tbb.cc)
# Their wrappers then take the place of the jump that a program makes through its PLT.
target_compile_options(sb_workloads_native PRIVATE -fno-plt)
target_link_libraries(sb_workloads_peers PRIVATE sb_workloads_native)

# Concurrency Kit's locks are all in its headers.
unset(CK_FOUND CACHE)
pkg_check_modules(CK QUIET ck)
if(CK_FOUND)
  target_include_directories(sb_workloads_native SYSTEM PRIVATE ${CK_INCLUDE_DIRS})
  target_compile_definitions(sb_workloads_native PRIVATE SB_CK_VERSION="${CK_VERSION}")
endif()

find_path(NSYNC_INCLUDE_DIR nsync_mu.h)
find_library(NSYNC_LIBRARY nsync)
if(NSYNC_INCLUDE_DIR AND NSYNC_LIBRARY)
  target_include_directories(sb_workloads_native SYSTEM PRIVATE ${NSYNC_INCLUDE_DIR})
  target_link_libraries(sb_workloads_native PRIVATE ${NSYNC_LIBRARY})
  target_compile_definitions(sb_workloads_native PRIVATE SB_HAVE_NSYNC)
endif()

# Runtimes are modules. Where the library is present, `macro` is defined as the module's path.
function(sb_add_peer_module name source library macro)
  if(NOT TARGET ${library})
    return()
  endif()
  add_library(${name} MODULE ${source})
  target_link_libraries(${name} PRIVATE sb_peer_headers ${library} Threads::Threads m)
  # Calls inside a module are then as direct as they would be in a program.
  set_target_properties(${name} PROPERTIES C_VISIBILITY_PRESET hidden)
  add_dependencies(sb_workloads_peers ${name})
  target_compile_definitions(sb_workloads_peers PRIVATE ${macro}="$<TARGET_FILE:${name}>")
  if(SB_INSTALL)
    install(TARGETS ${name} LIBRARY DESTINATION ${SB_MODULE_DIR})
  endif()
endfunction()

find_package(TBB 2021 QUIET CONFIG)
sb_add_peer_module(sb_peer_tbb native/tbb.cc TBB::tbb SB_TBB_MODULE)
if(TARGET sb_peer_tbb)
  target_sources(sb_peer_tbb PRIVATE ../forkjoin/uts_tree.c)
  target_link_libraries(sb_peer_tbb PRIVATE PkgConfig::NETTLE)
endif()

find_package(OpenMP QUIET COMPONENTS C)
sb_add_peer_module(sb_peer_openmp native/openmp.c OpenMP::OpenMP_C SB_OPENMP_MODULE)
