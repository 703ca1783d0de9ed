#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "search/hashed_items.h"

namespace lowdist::search {

/// The chance that a sketch's bit differs between items at a distance.
double flip_probability(const lsh::SketchOptions& options, double distance);

/// Makes bit sketches. A bit is the parity of one hash, or for Hamming distance of several.
class Sketcher {
 public:
  /// Throws Error if an option is out of range.
  explicit Sketcher(const lsh::SketchOptions& options);

  [[nodiscard]] const lsh::SketchOptions& options() const { return options_; }
  [[nodiscard]] std::size_t bits() const { return static_cast<std::size_t>(options_.bits); }
  [[nodiscard]] std::size_t words() const { return divide_up(bits(), 64); }

  [[nodiscard]] std::vector<std::uint64_t> sketch(const HashedItems& items,
                                                  Executor& executor) const;

 private:
  lsh::SketchOptions options_;
  sketch::Hashes hashes_;
  /// Values that are only names get a random parity, from one of these for each hash.
  std::vector<std::uint64_t> salts_;
};

}  // namespace lowdist::search
