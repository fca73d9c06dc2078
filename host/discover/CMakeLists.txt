feeler_library(discover feeler_board)
