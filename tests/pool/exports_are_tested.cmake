# Fails unless the tests of the library call or name every function that it exports.
# usage: cmake -DROOT=SOURCE_FOLDER -P exports_are_tested.cmake
cmake_minimum_required(VERSION 3.21)

# Sets `result` to the text of the files that match the patterns, without comments.
function(read_code result)
  file(GLOB_RECURSE files ${ARGN})
  set(code "")
  foreach(file ${files})
    file(READ ${file} text)
    string(REGEX REPLACE "/\\*[^*]*\\*+([^/*][^*]*\\*+)*/" "" text "${text}")
    string(APPEND code "${text}")
  endforeach()
  set(${result} "${code}" PARENT_SCOPE)
endfunction()

read_code(headers ${ROOT}/locks/include/*.h ${ROOT}/pool/include/*.h)
read_code(tests ${ROOT}/tests/locks/*.[ch] ${ROOT}/tests/pool/*.[ch] ${ROOT}/tests/vthread/*.[ch])

string(REGEX MATCHALL "\nSB_API [^;]*[ *\n]sb_[a-z0-9_]+\\(" exports "${headers}")
list(TRANSFORM exports REPLACE ".*[ *\n](sb_[a-z0-9_]+)\\($" "\\1")
if(NOT "sb_mutex_acquire" IN_LIST exports)
  message(FATAL_ERROR "Found no exported functions under '${ROOT}'")
endif()
# A name that ends in an underscore is the private slow path of an inline function.
list(FILTER exports EXCLUDE REGEX "_$")

string(REGEX MATCHALL "sb_[a-z0-9_]+" named "${tests}")
list(REMOVE_ITEM exports ${named})
if(exports)
  list(JOIN exports ", " untested)
  message(FATAL_ERROR "No test in tests/locks, tests/pool or tests/vthread names: ${untested}")
endif()
