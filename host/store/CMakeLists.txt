find_package(SQLite3 REQUIRED)
feeler_library(store feeler_core SQLite::SQLite3)
