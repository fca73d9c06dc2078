feeler_subfolders()
