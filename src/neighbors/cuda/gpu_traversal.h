#pragma once

#include <cstddef>
#include <memory>

#include "neighbors/cuda/shards.h"
#include "neighbors/traversal.h"

namespace lowdist::cuda {

/// `all` lists every row of `source` in order, in one cell. It borrows its arguments.
std::unique_ptr<neighbors::Traversal> traverse_on_gpu(Workshop& workshop, const RowSource& source,
                                                      Shards& all, std::size_t shard_size,
                                                      Executor& executor);

}  // namespace lowdist::cuda
