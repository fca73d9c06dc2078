#include "host/store/learned.hpp"

#include "host/core/flat.hpp"
#include "host/store/learned_generated.h"

namespace feeler {

Bytes encode_learned(const Learned& learned) {
  stored_learned::LearnedT stored;
  stored.tokens = learned.tokens;
  stored.framing = learned.framing;
  for (const LearnedState& state : learned.states) {
    auto& to = *stored.states.emplace_back(std::make_unique<stored_learned::StateT>());
    to.setup = state.setup;
    to.example = state.example;
    to.closer = state.closer.value_or("");
    to.closed = state.closer.has_value();
    to.accepted = state.accepted;
  }
  for (const LearnedTransition& transition : learned.transitions) {
    auto& to = *stored.transitions.emplace_back(std::make_unique<stored_learned::TransitionT>());
    to.from = transition.from;
    to.to = transition.to;
    to.symbols = transition.symbols;
  }
  for (const Setup& way : learned.protocol.ways)
    stored.protocol_ways.emplace_back(std::make_unique<stored_learned::WayT>())->steps = way;
  for (const StateMachine::Transition& transition : learned.protocol.transitions) {
    auto& to = *stored.protocol_transitions.emplace_back(std::make_unique<stored_learned::TransitionT>());
    to.from = transition.from;
    to.to = transition.to;
    to.symbols = transition.messages;
  }
  flatbuffers::FlatBufferBuilder builder;
  builder.Finish(stored_learned::Learned::Pack(builder, &stored));
  return bytes_of(builder);
}

Learned read_learned(const CampaignReader& campaign) {
  const auto stored = unpacked<stored_learned::Learned>(campaign.get(key::learned()).value_or(""));
  if (!stored) return {};
  Learned learned{.tokens = stored->tokens, .framing = stored->framing};
  for (const auto& state : stored->states) {
    learned.states.push_back({state->setup, state->example,
                              state->closed ? std::optional(state->closer) : std::nullopt, state->accepted});
  }
  for (const auto& transition : stored->transitions) {
    if (std::max(transition->from, transition->to) >= learned.states.size()) return {};
    learned.transitions.push_back({transition->from, transition->to, transition->symbols});
  }
  for (const auto& way : stored->protocol_ways) learned.protocol.ways.push_back(way->steps);
  for (const auto& transition : stored->protocol_transitions) {
    if (std::max(transition->from, transition->to) >= learned.protocol.ways.size() ||
        transition->symbols.empty())
      return {};
    learned.protocol.transitions.push_back({transition->from, transition->to, transition->symbols});
  }
  return learned;
}

}  // namespace feeler
