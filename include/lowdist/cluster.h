#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lowdist/points.h"
#include "lowdist/run.h"

/// Algorithms for rows that are spread over many machines. They run on any `Cluster`, which has
/// only to move bytes and call `run_task`. Every machine needs the same build of the library.
namespace lowdist::distributed {

struct Message {
  std::size_t to = 0;  ///< The part that a shuffle takes it to.
  std::string bytes;
};

/// A cluster's name for a collection of messages, which is split into numbered parts.
using Data = std::size_t;

/// Only `collect` has to do any work. A part may be computed late, or many times.
class Cluster {
 public:
  virtual ~Cluster() = default;

  /// How many tasks can run at once.
  [[nodiscard]] virtual std::size_t slots() const = 0;
  /// Part i is `run_task(task, i, 0, inbox)` for the messages in part i of all `inputs`, in any
  /// order. Several inputs all stem from shuffles into equally many parts.
  virtual Data apply(const std::string& task, std::span<const Data> inputs) = 0;
  /// The same with `run_task(task, i, j, {message j})` for each message, so no task holds a part.
  virtual Data apply_to_each(const std::string& task, Data input) = 0;
  virtual Data shuffle(Data input, std::size_t parts) = 0;
  /// Asks for the data to be stored once it is computed, as it will be read again.
  virtual void keep(Data data) = 0;
  /// Undoes `keep`.
  virtual void drop(Data data) = 0;
  virtual std::vector<std::string> collect(Data data) = 0;
};

/// Runs one step. The same arguments give the same messages. Bad input throws nothing here: it
/// becomes a message, which the driver throws as an Error.
[[nodiscard]] std::vector<Message> run_task(std::string_view task, std::size_t part,
                                            std::size_t index,
                                            std::span<const std::string_view> inbox,
                                            const RunOptions& run = {});

/// A message of input should hold about this many values.
inline constexpr std::size_t kValuesPerMessage = std::size_t{1} << 21;

/// Rows as a table holds them, before any check.
struct RowBatch {
  std::span<const std::int64_t> ids;
  /// How many values each row has, or -1 if it is null. Empty if all rows have equally many.
  std::span<const std::int64_t> lengths;
  /// All rows' values, one after another, as one column.
  PointsView values;
  /// Each row's weight or group number, for the algorithms that take one. May be empty.
  std::span<const double> tags = {};
};

/// One message of an algorithm's input. A null or ragged row makes it an error that names the id.
[[nodiscard]] std::string pack_rows(const RowBatch& batch);

/// A message of input that makes the algorithm throw an Error with this text.
[[nodiscard]] std::string pack_error(std::string_view text);

struct Shape {
  std::size_t rows = 0;
  std::size_t columns = 0;
  bool is_float = false;
};

/// Reads an input once. Throws Error, naming the id, unless all rows are finite and equally long.
[[nodiscard]] Shape check_input(Cluster& cluster, Data input, const RunOptions& run = {});

/// One message of a result's table. The call that gives the table names the columns.
struct Columns {
  std::vector<std::int64_t> first;
  std::vector<std::int64_t> second;
  std::vector<double> values;
};

[[nodiscard]] Columns unpack_columns(std::string_view message);

}  // namespace lowdist::distributed
