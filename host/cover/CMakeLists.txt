feeler_library(cover feeler_probe)
