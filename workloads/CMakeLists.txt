# A hot function's place within a cache line can move its time by a tenth, and would otherwise
# change with every edit elsewhere. The peers in this process get the same.
add_compile_options(-falign-functions=64)

pkg_check_modules(NETTLE REQUIRED IMPORTED_TARGET nettle)

# The contract, which everything else here builds on.
set(contract loaded_plugin.c metric.c params.c text_value.c workload.c)
file(GLOB contract_headers CONFIGURE_DEPENDS *.h)
add_library(sb_workloads_contract STATIC ${contract})
sb_offer_headers(sb_workloads_contract PUBLIC ${contract_headers})
target_link_libraries(sb_workloads_contract PUBLIC sb_lock_table sb_unstable sb_preload_protocol m)

sb_add_folder(sb_workloads_measure measure USES sb_workloads_contract)
add_subdirectory(peers)
sb_add_folder(sb_workloads_forkjoin forkjoin USES sb_workloads_peers PkgConfig::NETTLE)
sb_add_folder(sb_workloads_locks locks USES sb_workloads_peers)
sb_add_folder(sb_workloads_vthread vthread USES sb_workloads_peers)
sb_add_folder(sb_workloads_latency latency USES sb_workloads_forkjoin sb_workloads_vthread)
sb_add_folder(sb_workloads_http http USES sb_workloads_vthread)
sb_add_folder(sb_workloads_machine machine USES sb_workloads_forkjoin sb_workloads_locks)
sb_add_folder(sb_workloads_command command USES sb_workloads_peers sb_preload_protocol)
target_compile_definitions(sb_workloads_command PRIVATE
  SB_INTERPOSER_FILE="$<TARGET_FILE:sb_preload>" SB_PROFILER_FILE="$<TARGET_FILE:sb_profiler>")
add_dependencies(sb_workloads_command sb_preload sb_profiler)

# The registry, and through it every folder above.
sb_add_folder(sb_workloads . USES sb_workloads_latency sb_workloads_machine sb_workloads_command
  sb_workloads_http EXCEPT ${contract})
