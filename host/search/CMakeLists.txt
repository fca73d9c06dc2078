feeler_library(search feeler_core)
