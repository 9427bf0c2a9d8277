# Gives stealbench::stealbench, the static library, and stealbench::shared.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include("${CMAKE_CURRENT_LIST_DIR}/stealbench-targets.cmake")
