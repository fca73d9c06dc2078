feeler_library(base fmt::fmt Boost::context)
