# Firmware for the emulated boards. Cross compilers are called by name when an image is built, so
# configuring needs none of them.

# feeler_image(PATH BOARD name SOURCES file... [FLAGS flag...] [LINK flag...] [DEPENDS file...])
# compiles and links one ELF file with the board's compiler.
function(feeler_image image)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" BOARD "SOURCES;FLAGS;LINK;DEPENDS")
  include(${PROJECT_SOURCE_DIR}/boards/${arg_BOARD}/board.cmake)
  file(MAKE_DIRECTORY ${image}.objects)
  foreach(source ${arg_SOURCES})
    get_filename_component(source ${source} ABSOLUTE)
    file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR} ${source})
    string(MAKE_C_IDENTIFIER ${name} name)
    set(object ${image}.objects/${name}.o)
    add_custom_command(OUTPUT ${object} DEPENDS ${source} DEPFILE ${object}.d VERBATIM
      COMMAND ${compiler} -Os -g -ffreestanding -ffunction-sections -fdata-sections ${FEELER_WARNINGS}
        -I${PROJECT_SOURCE_DIR} -I${PROJECT_SOURCE_DIR}/firmware-shim/include ${arg_FLAGS}
        -MD -MF ${object}.d -c ${source} -o ${object})
    list(APPEND objects ${object})
  endforeach()
  add_custom_command(OUTPUT ${image} DEPENDS ${objects} ${arg_DEPENDS} VERBATIM
    COMMAND ${compiler} ${objects} ${arg_LINK} -o ${image})
endfunction()

# feeler_firmware(NAME BOARD name SOURCES file... [OWN_MAIN] [BOARD_FILE file] [FLAGS] [LINK] [DEPENDS])
# adds the target board-NAME, which leaves firmware.elf and board.toml in build/boards/NAME/.
#
# The image has the board's start-up code and drivers (boards/common/board.h) and the shim. SOURCES
# hold an adapter for boards/common/main.c or, with OWN_MAIN, a main() of their own. BOARD_FILE
# replaces the board's own board.toml. In either, @name@ becomes NAME.
function(feeler_firmware name)
  cmake_parse_arguments(PARSE_ARGV 1 arg OWN_MAIN "BOARD;BOARD_FILE" "SOURCES;FLAGS;LINK;DEPENDS")
  set(common ${PROJECT_SOURCE_DIR}/boards/common)
  set(board ${PROJECT_SOURCE_DIR}/boards/${arg_BOARD})
  set(folder ${PROJECT_BINARY_DIR}/boards/${name})
  include(${board}/board.cmake)
  if(NOT arg_OWN_MAIN)
    list(APPEND arg_SOURCES ${common}/main.c)
  endif()
  if(NOT arg_BOARD_FILE)
    set(arg_BOARD_FILE ${board}/board.toml)
  endif()
  file(GLOB shim CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/firmware-shim/src/*.c)
  file(GLOB scripts ${common}/*.ld ${board}/*.ld)

  feeler_image(${folder}/firmware.elf BOARD ${arg_BOARD}
    SOURCES ${arg_SOURCES} ${drivers} ${shim}
    FLAGS -DFEELER_SHIM_ENABLE -DBOARD_IDENTITY="${name}" ${definitions} ${arg_FLAGS}
    LINK -Wl,--gc-sections ${arg_LINK} ${link}
    DEPENDS ${scripts} ${arg_DEPENDS})
  configure_file(${arg_BOARD_FILE} ${folder}/board.toml @ONLY)
  add_custom_target(board-${name} ALL DEPENDS ${folder}/firmware.elf)
endfunction()
