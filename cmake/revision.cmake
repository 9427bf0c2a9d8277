# Run at every build, with SOURCE and OUTPUT set: writes the C file that names the built commit.
# The file changes only when its text does, so that nothing is rebuilt in vain.
set(revision "")
if(EXISTS ${SOURCE}/.git)
  execute_process(COMMAND git -C ${SOURCE} describe --always --dirty --abbrev=12 --exclude=*
    OUTPUT_VARIABLE revision OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
file(CONFIGURE OUTPUT ${OUTPUT} CONTENT "const char sb_revision[] = \"${revision}\";\n")
