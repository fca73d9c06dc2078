feeler_library(check feeler_core)
