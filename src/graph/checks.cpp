#include "graph/checks.h"

#include <algorithm>
#include <bit>

#include "core/basics.h"
#include "core/fail.h"

namespace lowdist::graph {

std::size_t checked_vertex_count(std::int64_t vertices) {
  if (vertices < 1 || vertices > kMaxVertices) {
    fail("a graph needs from 1 to {} vertices, numbered from 0, but n is {}", kMaxVertices,
         vertices);
  }
  return static_cast<std::size_t>(vertices);
}

void check_ends(std::span<const Edge> edges, std::size_t vertices, std::string_view noun) {
  for (std::size_t index = 0; index < edges.size(); ++index) {
    for (const std::int64_t end : {edges[index].from, edges[index].to}) {
      if (static_cast<std::uint64_t>(end) >= vertices) {
        fail("{} {}: there is no vertex {}. They are numbered from 0 to {}", noun, index, end,
             vertices - 1);
      }
    }
  }
}

void check_weights(std::span<const Edge> edges, std::span<const double> weights,
                   std::string_view noun) {
  for (std::size_t index = 0; index < std::min(edges.size(), weights.size()); ++index) {
    const double weight = weights[index];
    if (weight != 0.0 && !(kLightestWeight <= weight && weight <= kHeaviestWeight)) {
      fail("{} {} (from {} to {}): a weight must be 0, or from {} to {}, but it is {}", noun, index,
           edges[index].from, edges[index].to, kLightestWeight, kHeaviestWeight, weight);
    }
  }
}

void check_stretch(double stretch) {
  if (!(1.0 <= stretch && stretch < kInfinity)) {
    fail("stretch must be finite and at least 1, but it is {}", stretch);
  }
}

std::size_t levels_for(double stretch, std::size_t vertices) {
  check_stretch(stretch);
  const auto most = static_cast<double>(std::bit_width(vertices));
  return static_cast<std::size_t>(std::min((stretch + 1.0) / 2.0, most));
}

}  // namespace lowdist::graph
