#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/executor.h"

namespace lowdist::embed {

// Each parse builds a tree over a string, in which a node has two or three children, and returns
// the names of all its nodes, leaves included. A name is a hash of a whole subtree. Where to cut is
// decided from a short neighbourhood, so equal substrings get equal subtrees, except near their
// ends.

/// Edit-sensitive parsing (Cormode and Muthukrishnan 2002).
std::vector<std::uint64_t> parse_forwards(std::span<const std::uint32_t> string,
                                          Executor& executor);

/// A random parse that gives a substring and its reverse mirrored subtrees, which share a name.
std::vector<std::uint64_t> parse_both_ways(std::span<const std::uint32_t> string,
                                           std::uint64_t seed, Executor& executor);

}  // namespace lowdist::embed
