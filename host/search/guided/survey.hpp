// A job that goes breadth first through the states of a text parser. Walks go deep by chance, and may never
// try the one sign with which all valid inputs begin.
#pragma once

#include "host/search/guided/search.hpp"

namespace feeler::guided {

struct Survey {
  bool has_work(const Model& model) const {
    return model.textual() && states_when_done < model.states.size();
  }

  struct Place {
    Symbol next = 0;
    unsigned texts_in_a_row = 0;
  };
  std::vector<Place> places;  ///< one for each state
  std::size_t states_when_done = 0;
};

/// Follows the next sign from the state with the shortest prefix that has one left.
Job<> survey(Search& search, Survey& progress);

}  // namespace feeler::guided
