#pragma once

#include <cstddef>
#include <vector>

#include "core/basics.h"
#include "core/executor.h"
#include "facility/means/centre_table.h"

namespace lowdist::means {

/// Some of the rows, each with the weight that it stands for.
struct Sample {
  const CodedRows& data;
  std::vector<Id> rows;
  std::vector<double> weights;

  [[nodiscard]] std::size_t size() const { return rows.size(); }
  [[nodiscard]] std::size_t dims() const { return data.rows().dims; }
};

/// Centres, and how they serve a sample.
struct Fit {
  std::vector<double> centres;  ///< Row-major.
  std::vector<Id> labels;       ///< For each place in the sample, its nearest centre,
  std::vector<double> keys;     ///< and the squared distance to it.
  std::vector<double> losses;   ///< How much the cost would rise without each centre.
  double cost = 0.0;
  std::size_t work = 0;  ///< That the fit took, in the units of CodedRows::work.
};

/// Lloyd's iteration on estimated keys, with momentum, until a step would gain less than
/// `tolerance` of the cost. Most steps look only at the rows near a border.
Fit run_lloyd(const Sample& sample, std::vector<double> centres, double tolerance,
              Executor& executor);

/// At most `steps` plain steps on exact keys, to the same test. The labels and keys are exact.
Fit settle(const Sample& sample, std::vector<double> centres, double tolerance, int steps,
           Executor& executor);

}  // namespace lowdist::means
