feeler_library(triage feeler_device)
