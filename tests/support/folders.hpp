// Where tests find the project's files.
#pragma once

#include <filesystem>

namespace feeler::test {

std::filesystem::path source_folder();
std::filesystem::path build_folder();

}  // namespace feeler::test
