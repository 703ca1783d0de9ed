#pragma once

#include <cstddef>
#include <vector>

#include "core/executor.h"

namespace lowdist::facility {

/// Adds up `term(index)` in an order that does not depend on the thread count.
template <class Term>
auto sum_over(std::size_t count, Executor& executor, const Term& term) {
  using Sum = decltype(term(count));
  std::vector<Sum> sums(divide_up(count, kLightBlock));
  executor.for_blocks(count, kLightBlock, [&](std::size_t begin, std::size_t end) {
    Sum sum{};
    for (std::size_t index = begin; index < end; ++index) sum += term(index);
    sums[begin / kLightBlock] = sum;
  });
  Sum total{};
  for (const Sum& sum : sums) total += sum;
  return total;
}

}  // namespace lowdist::facility
