cmake_minimum_required(VERSION 3.21)
project(stealbench VERSION 0.2.0 LANGUAGES C ASM)

option(SB_HARNESS "Build the stealbench program" ${PROJECT_IS_TOP_LEVEL})
option(SB_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(SB_INSTALL "Add the install rules" ${PROJECT_IS_TOP_LEVEL})
option(SB_WERROR "Treat warnings as errors" OFF)
set(SB_SANITIZE "" CACHE STRING "Value for -fsanitize=, such as address,undefined or thread")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_CXX_STANDARD 17)
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow $<$<BOOL:${SB_WERROR}>:-Werror>
  "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>")
if(SB_SANITIZE)
  add_compile_options(-fsanitize=${SB_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${SB_SANITIZE})
  add_compile_definitions(SB_CHECKED)
endif()

find_package(Threads REQUIRED)
include(cmake/folder.cmake)
include(cmake/library.cmake)

# Not otherwise: it would put its folders in the cache of a project that includes this one.
if(SB_HARNESS OR SB_INSTALL)
  include(cmake/layout.cmake)
endif()

if(SB_HARNESS)
  enable_language(CXX)
  find_package(PkgConfig REQUIRED)
  # Not the first on PATH, which is often a private build that does not see what apt installed.
  set(SB_PYTHON /usr/bin/python3 CACHE FILEPATH "The python3 that makes reports")
  add_subdirectory(locks/classic)
  add_subdirectory(locks/preload)
  add_subdirectory(workloads)
  add_subdirectory(harness)
endif()

if(SB_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples)
endif()

if(SB_INSTALL)
  include(cmake/install.cmake)
endif()
