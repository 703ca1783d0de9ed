#pragma once

#include <span>

#include "core/executor.h"
#include "lowdist/robust_regression.h"

namespace lowdist::robust {

/// Throws Error for a bad shape, target or loss. The matrix's values are left to the caller.
void check_problem(const DataMatrix& matrix, std::span<const double> target, const Loss& loss,
                   Executor& executor);

}  // namespace lowdist::robust
