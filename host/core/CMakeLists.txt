feeler_library(core feeler_base)
