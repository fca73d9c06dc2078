#include "host/store/obstacles.hpp"

namespace feeler {

std::vector<Bytes> encode_obstacles(const std::vector<Obstacle>& obstacles) {
  std::vector<Bytes> texts;
  for (const Obstacle& obstacle : obstacles)
    texts.insert(texts.end(), {Bytes(name_of(obstacle.kind)), obstacle.what, obstacle.remedy});
  return texts;
}

std::vector<Obstacle> read_obstacles(const CampaignReader& campaign) {
  const std::vector<Bytes> texts = campaign.get(key::obstacles);
  std::vector<Obstacle> obstacles;
  for (std::size_t at = 0; at + 2 < texts.size(); at += 3) {
    for (unsigned number = 0; number <= Obstacle::memory_full; ++number) {
      const auto kind = static_cast<Obstacle::Kind>(number);
      if (name_of(kind) == texts[at]) obstacles.push_back({kind, texts[at + 1], texts[at + 2]});
    }
  }
  return obstacles;
}

}  // namespace feeler
