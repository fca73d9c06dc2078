feeler_library(cli
  feeler_board
  feeler_command_line
  feeler_cover
  feeler_discover
  feeler_formats
  feeler_report
  feeler_scan
  feeler_search
  feeler_init
  feeler_replay
  feeler_serve
  feeler_share
  feeler_check
  feeler_transports
  feeler_triage)
set_source_files_properties(parser.cpp PROPERTIES
  COMPILE_DEFINITIONS "FEELER_VERSION=\"${PROJECT_VERSION}\"")
feeler_program(feeler feeler_cli)
