#pragma once

#include <cstddef>

#include "facility/model.h"

/// The ways to solve a Demand. `centers` is about how many will open.
namespace lowdist::facility {

/// Picks among the others.
Solution solve_demand(const Demand& demand, const Sites& sites, double eps, const Context& context);

/// Solves on a working set of sites, prices all the others, and takes in the overloaded ones, until
/// the gap closes. If lists of all the sites are short enough, they are the working set.
Solution generate_sites(const Demand& demand, const Sites& sites, double centers, double eps,
                        const Context& context);

/// For many clients to a centre in few dimensions: solves for cells of clients, gives each client
/// its cell's radius, and proves the bound for the clients themselves. It starts with `cells`.
Solution solve_by_cells(const Demand& demand, const Sites& sites, double centers, std::size_t cells,
                        double eps, const Context& context);

/// For many dimensions, where not every place can be priced: the bound of Proof::members.
Solution solve_in_batches(const Demand& demand, const Sites& sites, std::size_t count, double eps,
                          const Context& context);

/// Polishes the centres if they may stand anywhere, and sets the cost.
void finish(Solution& solution, const Demand& demand, const Sites& sites, double eps,
            const Context& context);

/// Keeps the cheaper centres and the higher bound.
void keep_better(Solution& best, Solution other);

}  // namespace lowdist::facility
