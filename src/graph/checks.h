#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "lowdist/graph.h"

namespace lowdist::graph {

std::size_t checked_vertex_count(std::int64_t vertices);

/// Messages about an edge start with `noun` and its position.
void check_ends(std::span<const Edge> edges, std::size_t vertices, std::string_view noun);
void check_weights(std::span<const Edge> edges, std::span<const double> weights,
                   std::string_view noun);

void check_stretch(double stretch);

/// The largest k for which 2k - 1 is within the stretch. Beyond log2 n, more levels save nothing.
std::size_t levels_for(double stretch, std::size_t vertices);

}  // namespace lowdist::graph
