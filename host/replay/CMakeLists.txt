find_package(SQLite3 REQUIRED)
feeler_library(replay feeler_formats feeler_triage nlohmann_json::nlohmann_json SQLite::SQLite3)
