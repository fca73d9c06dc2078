feeler_library(pool feeler_device)
