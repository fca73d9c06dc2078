feeler_library(command_line feeler_base)
target_link_libraries(feeler_command_line PRIVATE CLI11::CLI11)
set_source_files_properties(parser.cpp PROPERTIES COMPILE_OPTIONS -O0)
