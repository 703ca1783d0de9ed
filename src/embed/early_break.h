#pragma once

#include "embed/gaps.h"

namespace lowdist::embed {

/// Raises `bar` to the widest gap from the space's queries to its points, without an index. In many
/// columns a few random points are near enough to rule out most queries. Where they are not, it
/// returns false after a fraction of the time that an index takes.
bool raise_by_sampling(const neighbors::Space& space, Gap& bar, std::uint64_t seed,
                       Executor& executor);

}  // namespace lowdist::embed
