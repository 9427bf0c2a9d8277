# SB_PYTHON: the first python3 that has the report's packages. The first on PATH is often a
# virtual environment or a private build, which does not see what apt installed.
function(sb_has_report_packages result candidate)
  execute_process(RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET COMMAND ${candidate} -c
    "import importlib.util as u; exit(not all(map(u.find_spec, \
     ['pandas', 'scipy', 'matplotlib', 'markdown', 'jinja2'])))")
  if(NOT status EQUAL 0)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

if(NOT SB_PYTHON)
  # Measuring needs no Python. Without a match, name the one that apt will give the packages.
  set(SB_PYTHON /usr/bin/python3)
  string(REPLACE ":" ";" folders "/usr/bin:$ENV{PATH}")
  foreach(folder ${folders})
    set(suitable TRUE)
    sb_has_report_packages(suitable ${folder}/python3)
    if(suitable)
      set(SB_PYTHON ${folder}/python3 CACHE FILEPATH "The python3 that makes reports" FORCE)
      break()
    endif()
  endforeach()
endif()
