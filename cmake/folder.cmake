# One target for each source folder, so that the compiler checks the direction of includes.
#
# The source tree is on no target's include path. A folder's headers are instead linked into a
# directory of its own in the build tree, under their full names, and only the targets that use
# the folder get that directory. An include that runs the wrong way is then "file not found".

# Lets `target` and its users include the given headers by their paths from the project's root.
function(sb_offer_headers target scope)
  set(root ${PROJECT_BINARY_DIR}/headers/${target})
  file(GLOB_RECURSE offered ${root}/*.h)
  foreach(header ${ARGN})
    file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR} ${header})
    get_filename_component(folder ${root}/${name} DIRECTORY)
    file(MAKE_DIRECTORY ${folder})
    file(CREATE_LINK ${header} ${root}/${name} SYMBOLIC)
    list(REMOVE_ITEM offered ${root}/${name})
  endforeach()
  if(offered)
    file(REMOVE ${offered})
  endif()
  target_include_directories(${target} ${scope} $<BUILD_INTERFACE:${root}>)
endfunction()

# sb_add_folder(TARGET FOLDER [USES TARGET...] [EXCEPT FILE...])
# A static library of the sources directly in FOLDER, which may include what it USES.
function(sb_add_folder target folder)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "USES;EXCEPT")
  get_filename_component(folder ${folder} ABSOLUTE)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c ${folder}/*.cc)
  file(GLOB headers CONFIGURE_DEPENDS ${folder}/*.h)
  foreach(name ${arg_EXCEPT})
    list(REMOVE_ITEM sources ${folder}/${name})
  endforeach()
  add_library(${target} STATIC ${sources})
  sb_offer_headers(${target} PUBLIC ${headers})
  target_link_libraries(${target} PUBLIC ${arg_USES})
endfunction()
