#pragma once

#include <cstddef>

namespace lowdist {

/// The longest list of nearest points that is kept in vector registers' order. Longer ones use
/// heaps.
inline constexpr std::size_t kMaxShortlist = 512;

}  // namespace lowdist
