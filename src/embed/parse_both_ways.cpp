// In each round every pair of neighbours draws a priority that does not depend on its direction,
// and each node sides with the lower of its two pairs. So a pair that is lower than those beside it
// merges, as does a run of equal pairs, and the other nodes wait for the next round.
#include <algorithm>

#include "embed/parsing.h"
#include "embed/vectors.h"

namespace lowdist::embed {
namespace {

/// The hashes of a subtree and of its mirror image.
struct Node {
  std::uint64_t forwards;
  std::uint64_t backwards;

  [[nodiscard]] std::uint64_t name() const { return std::min(forwards, backwards); }
};

using Nodes = std::span<const Node>;

Node parent_of(Nodes children, std::uint64_t salt) {
  Node parent{salt, salt};
  for (std::size_t index = 0; index < children.size(); ++index) {
    parent.forwards = chain(parent.forwards, children[index].forwards);
    parent.backwards = chain(parent.backwards, children[children.size() - 1 - index].backwards);
  }
  return parent;
}

/// Compares what lies outwards of a run's two ends, so a mirrored run gets the other answer.
bool leans_left(Nodes nodes, std::size_t begin, std::size_t end) {
  constexpr std::size_t kContext = 12;
  for (std::size_t step = 0; step < kContext; ++step) {
    const std::uint64_t left = step <= begin ? nodes[begin - step].backwards : 0;
    const std::uint64_t right = end + step <= nodes.size() ? nodes[end + step - 1].forwards : 0;
    if (left != right) return left < right;
  }
  return false;
}

std::vector<Node> next_round(Nodes nodes, std::uint64_t salt, std::vector<std::uint64_t>& names) {
  std::vector<std::uint64_t> priorities(nodes.size() - 1);
  for (std::size_t pair = 0; pair < priorities.size(); ++pair) {
    priorities[pair] = mix_bits(parent_of(nodes.subspan(pair, 2), salt).name());
  }
  std::vector<Node> next;
  for (std::size_t pair = 0, begin = 0; pair < priorities.size(); ++pair) {
    const bool last = pair + 1 == priorities.size();
    if (!last && priorities[pair] == priorities[pair + 1]) continue;
    const std::size_t end = pair + (last || priorities[pair] < priorities[pair + 1] ? 2 : 1);
    if (end - begin == 1) next.push_back(nodes[begin++]);
    bool triple_first = (end - begin) % 2 == 1 && leans_left(nodes, begin, end);
    while (begin < end) {
      const std::size_t count = std::exchange(triple_first, false) || end - begin == 3 ? 3 : 2;
      names.push_back(next.emplace_back(parent_of(nodes.subspan(begin, count), salt)).name());
      begin += count;
    }
  }
  return next;
}

}  // namespace

std::vector<std::uint64_t> parse_both_ways(std::span<const std::uint32_t> string,
                                           std::uint64_t seed, Executor& executor) {
  std::vector<std::uint64_t> names;
  std::vector<Node> nodes;
  for (const std::uint32_t leaf : string) {
    const std::uint64_t name = names.emplace_back(chain(0, leaf));
    nodes.push_back({name, name});
  }
  for (Random salts(seed, 0); nodes.size() > 1;) {
    executor.poll();
    nodes = next_round(nodes, salts.bits(), names);
  }
  return names;
}

}  // namespace lowdist::embed
