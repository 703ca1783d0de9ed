// The container of every file that lowdist defines. docs/file-format.md gives its layout.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "core/executor.h"
#include "core/shared_array.h"

namespace lowdist {

/// What a file holds. Raise the version whenever its fields change.
struct FileKind {
  std::string_view name;  ///< At most 20 characters.
  std::uint32_t version;
};

/// Collects fields, to be read back in the same order.
class FileWriter {
 public:
  explicit FileWriter(FileKind kind);

  void put_integer(std::uint64_t value);
  void put_real(double value) { put_integer(std::bit_cast<std::uint64_t>(value)); }

  /// Borrows the values until the writer is gone. Their type must have no padding.
  template <std::ranges::contiguous_range Values>
  void put_array(const Values& values) {
    static_assert(std::is_trivially_copyable_v<std::ranges::range_value_t<Values>>);
    put_bytes(std::size(values), std::as_bytes(std::span(std::data(values), std::size(values))));
  }

  /// Like `put_array`, and keeps the values.
  template <class T>
  void put_owned(std::vector<T> values) {
    const auto owned = std::make_shared<const std::vector<T>>(std::move(values));
    owners_.push_back(owned);
    put_array(*owned);
  }

  [[nodiscard]] std::vector<std::byte> to_bytes() const;

  /// The file appears whole or not at all. Throws std::filesystem::filesystem_error if it cannot.
  void save(const std::filesystem::path& path, Executor& executor) const;

 private:
  /// Small fields, and the array that follows them.
  struct Piece {
    std::vector<std::byte> fields;
    std::span<const std::byte> array;
  };

  void put_bytes(std::size_t count, std::span<const std::byte> bytes);
  void write(const std::function<void(std::span<const std::byte>)>& out) const;

  FileKind kind_;
  std::vector<Piece> pieces_{1};
  std::vector<std::shared_ptr<const void>> owners_;
  std::size_t size_;
};

/// Reads fields from a file whose kind, version, length and checksum are right. Anything else is an
/// Error that names the file.
class FileReader {
 public:
  /// Maps the file. Throws std::filesystem::filesystem_error if it cannot be opened.
  FileReader(const std::filesystem::path& path, FileKind kind, Executor& executor);
  /// Copies the bytes.
  FileReader(std::span<const std::byte> bytes, FileKind kind);

  std::uint64_t integer();
  /// Refuses a value outside the range. `what` names the field.
  std::uint64_t integer(std::uint64_t least, std::uint64_t most, std::string_view what);
  double real() { return std::bit_cast<double>(integer()); }

  /// The values stay in the mapping, aligned to 64 bytes, and keep it alive.
  template <class T>
  SharedArray<T> array() {
    const std::span<const std::byte> bytes = array_bytes(sizeof(T));
    return {owner_, {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)}};
  }

  /// Refuses an array of any other length.
  template <class T>
  SharedArray<T> array(std::size_t count, std::string_view what) {
    SharedArray<T> values = array<T>();
    require(values.size() == count, what);
    return values;
  }

  /// A checksum is no proof of who wrote a file, so check whatever is used as a size or an index.
  void require(bool condition, std::string_view what) const;

  /// Refuses a file with fields left over.
  void finish() const { require(place_ == bytes_.size(), "length"); }

 private:
  void check(FileKind kind, const std::function<void()>& poll);
  std::span<const std::byte> array_bytes(std::size_t element);

  std::string name_;
  std::shared_ptr<const void> owner_;
  std::span<const std::byte> bytes_;  ///< Once checked, without the checksum.
  std::size_t place_ = 0;
};

}  // namespace lowdist
