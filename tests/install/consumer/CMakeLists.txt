# A user's project, in one LANGUAGE. It fetches the library if given a URL, or else finds it.
cmake_minimum_required(VERSION 3.21)
project(consumer LANGUAGES ${LANGUAGE})
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

if(URL)
  include(FetchContent)
  FetchContent_Declare(stealbench GIT_REPOSITORY ${URL} GIT_TAG main)
  FetchContent_MakeAvailable(stealbench)
else()
  find_package(stealbench 0.1 REQUIRED)
endif()

set_source_files_properties(consumer.c PROPERTIES LANGUAGE ${LANGUAGE})
foreach(kind stealbench shared)
  add_executable(with_${kind} consumer.c)
  target_link_libraries(with_${kind} PRIVATE stealbench::${kind})
endforeach()
