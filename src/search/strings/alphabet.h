#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "lowdist/strings.h"

namespace lowdist::search {

/// A code point's number in an Alphabet.
using Symbol = std::uint32_t;
using Text = std::span<const Symbol>;

/// Numbers the code points of some checked strings from 0, the commonest first. All other code
/// points share the next number.
class Alphabet {
 public:
  explicit Alphabet(std::span<const std::uint32_t> code_points);

  /// With the shared number.
  [[nodiscard]] std::size_t size() const { return unknown_ + 1; }
  [[nodiscard]] Symbol operator()(std::uint32_t code_point) const {
    return code_point < symbols_.size() ? symbols_[code_point] : unknown_;
  }
  [[nodiscard]] std::vector<Symbol> spell(std::span<const std::uint32_t> code_points) const;

 private:
  std::vector<Symbol> symbols_;
  Symbol unknown_ = 0;
};

}  // namespace lowdist::search
