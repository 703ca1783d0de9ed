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

struct Cluster {
  double mass = 0.0;
  double loss = 0.0;     ///< What its rows would add to the cost at their second nearest centres.
  Id neighbour = kNoId;  ///< The second nearest centre of its innermost row, if there is one.
};

/// Centres, and how they serve a sample.
struct Fit {
  std::vector<double> centres;  ///< Row-major.
  std::vector<Cluster> clusters;
  std::vector<Id> labels;      ///< For each place in the sample, its nearest centre,
  std::vector<double> keys;    ///< and the squared distance to it.
  std::vector<Id> runners_up;  ///< The second nearest, as far as the keys tell.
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

/// Steps on exact keys, mostly near the borders, until no centre moves or the work passes
/// `most_work`. The labels and keys are exact.
Fit converge(const Sample& sample, std::vector<double> centres, std::size_t most_work,
             Executor& executor);

/// One sweep of Hartigan's method, which counts on both means moving with the row, and so gains
/// where Lloyd's cannot. The centres must be means. The keys and the cost go stale.
/// Returns whether a row moved.
bool move_single_rows(const Sample& sample, Fit& fit);

}  // namespace lowdist::means
