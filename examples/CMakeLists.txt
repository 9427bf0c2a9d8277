# Each example is a test: it must exit with 0 and print the line that its "Prints:" comment gives.
file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(example_${name} ${source})
  target_link_libraries(example_${name} PRIVATE stealbench::stealbench)
  add_test(NAME examples.${name} COMMAND sh -c
    [[printed=$("$@") && test "$printed" = "$(sed -n 's|^/\* Prints: \(.*\) \*/$|\1|p' "$0")"]]
    ${source} ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:example_${name}>)
  set_tests_properties(examples.${name} PROPERTIES TIMEOUT 60 LABELS "examples;pool")
endforeach()
