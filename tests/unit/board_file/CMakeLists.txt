feeler_unit_tests(board-file feeler_board)
