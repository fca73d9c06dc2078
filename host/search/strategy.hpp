// The search seam. A strategy does no I/O and reads no clock: the same seed and the same answers
// give the same queries.
#pragma once

#include <memory>

#include "host/core/device_info.hpp"
#include "host/core/diagnostic_map.hpp"
#include "host/core/framing.hpp"
#include "host/core/learned.hpp"
#include "host/core/obstacle.hpp"
#include "host/core/query.hpp"

namespace feeler {

struct SearchOptions {
  std::uint64_t seed = 1;
  std::size_t max_len = 256;  ///< bytes; never more than the device takes
  Input prefix;               ///< every input starts with it
  /// The symbols that inputs are built from: single bytes in rising order, or tokens.
  std::vector<Bytes> alphabet;
  std::vector<Bytes> dictionary;
  std::size_t overapprox = 1;  ///< a failure may lie within this many symbols of its offset
  DeviceInfo device;
  /// Declared by the user. With nothing here, the guided search may infer it.
  std::optional<Framing> framing;
  /// The campaign is limited in executions and not in time, so none is spent just to keep the device busy.
  bool spares_executions = false;
  /// Techniques of the guided search that the benchmark switches off, by their names in tuning.hpp.
  std::vector<std::string> without;
};

struct SearchProgress {
  std::size_t states = 0;
  Input prefix;  ///< the one being extended
  std::vector<Obstacle> obstacles;
};

class Strategy {
 public:
  virtual ~Strategy() = default;

  /// The next query, with an id that no outstanding query has. Nothing if it must first hear an
  /// answer; with no query outstanding, nothing means that the search is over.
  virtual std::optional<Query> next() = 0;
  /// Answers may come in any order.
  virtual void take(const Answer& answer) = 0;
  /// This query will not be answered.
  virtual void take_back(const Query& query) = 0;

  /// An input from outside: valid, cut short or partly wrong. May come at any time.
  virtual void add_seed(const Case& seed) = 0;
  /// A word that another search has learned, and that may be worth trying. May come at any time.
  virtual void add_token(const Bytes& /*token*/) {}

  /// The valid inputs worth a place in the queue that were found since the last call.
  virtual std::vector<Case> take_valid() = 0;
  virtual SearchProgress progress() const = 0;
  virtual Learned learned() const { return {}; }
  /// What an ECU has been found to offer, from a strategy that maps one.
  virtual const DiagnosticMap* diagnostic_map() const { return nullptr; }

  /// All that it has learned, counting outstanding queries as taken back.
  virtual Bytes save() const = 0;
  /// Called before any query. False, and nothing changed, if the bytes are damaged, from another
  /// version, or from a search with options that do not fit.
  virtual bool restore(ByteView saved) = 0;
};

}  // namespace feeler
