#pragma once

#include <stdexcept>

namespace lowdist {

/// Bad input, or a result that fails verification. The message names the argument, row or column.
/// A message about one row has the form "<argument>, row <i>[, column <j>]: <what is wrong>".
class Error : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

}  // namespace lowdist
