feeler_library(init feeler_base)

# The shim travels inside the program, so `feeler init` always writes the one that the host speaks to.
set(shim ${PROJECT_SOURCE_DIR}/firmware-shim)
file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${shim} ${shim}/include/* ${shim}/src/* ${shim}/examples/*)
set(rows "")
function(embed source name)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
  file(READ ${source} hex HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" literal "${hex}")
  set(rows "${rows}{\"${name}\", \"${literal}\"},\n" PARENT_SCOPE)
endfunction()

foreach(file ${files} CMakeLists.txt)
  string(REPLACE "firmware-shim/examples/" "" name firmware-shim/${file})
  embed(${shim}/${file} ${name})
endforeach()
embed(${PROJECT_SOURCE_DIR}/LICENSE firmware-shim/LICENSE)
file(CONFIGURE OUTPUT starter_files.inc CONTENT "@rows@" @ONLY)
