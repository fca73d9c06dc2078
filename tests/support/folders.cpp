#include "tests/support/folders.hpp"

namespace feeler::test {

std::filesystem::path source_folder() { return FEELER_SOURCE_DIR; }
std::filesystem::path build_folder() { return FEELER_BUILD_DIR; }

}  // namespace feeler::test
