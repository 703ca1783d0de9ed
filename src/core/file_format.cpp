#include "core/file_format.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <random>

#include "core/fail.h"

namespace lowdist {
namespace {

namespace fs = std::filesystem;
using Bytes = std::span<const std::byte>;
using Checksum = std::uint32_t;

static_assert(std::endian::native == std::endian::little);

constexpr std::size_t kAlignment = 64;
/// Work between two chances to cancel.
constexpr std::size_t kChunk = std::size_t{16} << 20;

struct Header {
  std::array<char, 8> magic = {'\x89', 'l', 'o', 'w', 'd', 'i', 's', 't'};
  std::array<char, 20> kind = {};
  std::uint32_t version = 0;
  std::uint64_t length = 0;
};

Header header_for(FileKind kind, std::size_t length) {
  Header header{.version = kind.version, .length = length};
  kind.name.copy(header.kind.data(), header.kind.size());
  return header;
}

template <class T>
Bytes bytes_of(const T& value) {
  return std::as_bytes(std::span(&value, 1));
}

template <class T>
T read_at(Bytes bytes, std::size_t place) {
  T value;
  std::memcpy(&value, bytes.data() + place, sizeof(T));
  return value;
}

/// Continues a checksum, and shows `each_chunk` the bytes on the way.
Checksum add_to_checksum(Checksum sum, Bytes bytes, const std::function<void(Bytes)>& each_chunk) {
  for (std::size_t first = 0; first < bytes.size(); first += kChunk) {
    const Bytes chunk = bytes.subspan(first, std::min(kChunk, bytes.size() - first));
    sum = static_cast<Checksum>(
        crc32_z(sum, reinterpret_cast<const Bytef*>(chunk.data()), chunk.size()));
    each_chunk(chunk);
  }
  return sum;
}

/// An open file whose errors carry the name that the user gave.
class Descriptor {
 public:
  Descriptor(const fs::path& path, int flags, fs::path shown)
      : shown_(std::move(shown)), number_(open(path.c_str(), flags | O_CLOEXEC, 0666)) {
    expect(number_ >= 0);
  }
  ~Descriptor() { close(number_); }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  [[nodiscard]] int number() const { return number_; }

  void expect(bool succeeded) const {
    if (succeeded) return;
    const std::error_code code(errno, std::generic_category());
    throw fs::filesystem_error("lowdist", shown_, code);
  }

  void write_all(Bytes bytes) const {
    while (!bytes.empty()) {
      const ssize_t written = write(number_, bytes.data(), bytes.size());
      expect(written >= 0 || errno == EINTR);
      bytes = bytes.subspan(std::max<ssize_t>(written, 0));
    }
  }

 private:
  fs::path shown_;
  int number_;
};

}  // namespace

FileWriter::FileWriter(FileKind kind) : kind_(kind), size_(sizeof(Header)) {}

void FileWriter::put_integer(std::uint64_t value) {
  std::ranges::copy(bytes_of(value), std::back_inserter(pieces_.back().fields));
  size_ += sizeof(value);
}

void FileWriter::put_bytes(std::size_t count, Bytes bytes) {
  put_integer(count);
  Piece& piece = pieces_.back();
  piece.fields.resize(piece.fields.size() + round_up(size_, kAlignment) - size_);
  piece.array = bytes;
  size_ = round_up(size_, kAlignment) + bytes.size();
  pieces_.emplace_back();
}

void FileWriter::write(const std::function<void(Bytes)>& out) const {
  Checksum sum = add_to_checksum(0, bytes_of(header_for(kind_, size_ + sizeof(Checksum))), out);
  for (const Piece& piece : pieces_) {
    sum = add_to_checksum(add_to_checksum(sum, piece.fields, out), piece.array, out);
  }
  out(bytes_of(sum));
}

std::vector<std::byte> FileWriter::to_bytes() const {
  std::vector<std::byte> all;
  all.reserve(size_ + sizeof(Checksum));
  write([&](Bytes bytes) { all.insert(all.end(), bytes.begin(), bytes.end()); });
  return all;
}

void FileWriter::save(const fs::path& path, Executor& executor) const {
  const fs::path target = fs::weakly_canonical(path);
  const fs::file_status old = fs::status(target);
  if (fs::exists(old) && (!fs::is_regular_file(old) || access(target.c_str(), W_OK) != 0)) {
    fail("{}: this exists, and is not a file that may be replaced", path.string());
  }
  const fs::path partial =
      target.parent_path() / fmt::format(".lowdist-{:08x}.partial", std::random_device()());
  const Descriptor file(partial, O_WRONLY | O_CREAT | O_EXCL, path);
  try {
    if (fs::exists(old)) fs::permissions(partial, old.permissions());
    std::size_t written = 0;
    write([&](Bytes bytes) {
      executor.stage("saving", static_cast<double>(written) / static_cast<double>(size_));
      file.write_all(bytes);
      written += bytes.size();
      // One flush of gigabytes at the end could not be cancelled.
      if (bytes.size() == kChunk) file.expect(fsync(file.number()) == 0);
    });
    file.expect(fsync(file.number()) == 0 && rename(partial.c_str(), target.c_str()) == 0);
  } catch (...) {
    unlink(partial.c_str());
    throw;
  }
}

FileReader::FileReader(const fs::path& path, FileKind kind, Executor& executor)
    : name_(path.string()) {
  const Descriptor file(path, O_RDONLY | O_NONBLOCK, path);
  struct stat status {};
  file.expect(fstat(file.number(), &status) == 0);
  if (S_ISREG(status.st_mode) && status.st_size > 0) {
    const auto size = static_cast<std::size_t>(status.st_size);
    void* mapping = mmap(nullptr, size, PROT_READ, MAP_SHARED, file.number(), 0);
    file.expect(mapping != MAP_FAILED);
    owner_ = std::shared_ptr<void>(mapping, [size](void* data) { munmap(data, size); });
    bytes_ = {static_cast<const std::byte*>(mapping), size};
  }
  executor.stage("checking the file");
  check(kind, [&] { executor.poll(); });
}

FileReader::FileReader(Bytes bytes, FileKind kind) : name_("data") {
  const auto copy = std::make_shared<Buffer<std::byte>>(bytes.size());
  std::ranges::copy(bytes, copy->begin());
  owner_ = copy;
  bytes_ = *copy;
  check(kind, [] {});
}

void FileReader::check(FileKind kind, const std::function<void()>& poll) {
  const Header expected = header_for(kind, bytes_.size());
  if (bytes_.size() < sizeof(Header) + sizeof(Checksum) ||
      read_at<Header>(bytes_, 0).magic != expected.magic) {
    fail("{}: this is not a saved lowdist {}", name_, kind.name);
  }
  const auto header = read_at<Header>(bytes_, 0);
  if (header.length != expected.length) {
    fail("{}: it has {} bytes, but {} were written. It is cut short or damaged", name_,
         expected.length, header.length);
  }
  const auto stored = read_at<Checksum>(bytes_, bytes_.size() - sizeof(Checksum));
  bytes_ = bytes_.first(bytes_.size() - sizeof(Checksum));
  if (add_to_checksum(0, bytes_, [&](Bytes) { poll(); }) != stored) {
    fail("{}: its checksum is wrong, so it has been damaged or altered", name_);
  }
  if (header.kind != expected.kind) {
    fail("{}: lowdist wrote this, but it is not a saved {}", name_, kind.name);
  }
  if (header.version != kind.version) {
    fail("{}: it has version {} of the {} format, but this lowdist reads version {}", name_,
         header.version, kind.name, kind.version);
  }
  place_ = sizeof(Header);
}

void FileReader::require(bool condition, std::string_view what) const {
  if (!condition) fail("{}: it is damaged, with an impossible {}", name_, what);
}

std::uint64_t FileReader::integer() {
  require(bytes_.size() - place_ >= sizeof(std::uint64_t), "length");
  return read_at<std::uint64_t>(bytes_, std::exchange(place_, place_ + sizeof(std::uint64_t)));
}

std::uint64_t FileReader::integer(std::uint64_t least, std::uint64_t most, std::string_view what) {
  const std::uint64_t value = integer();
  require(least <= value && value <= most, what);
  return value;
}

Bytes FileReader::array_bytes(std::size_t element) {
  const std::uint64_t count = integer();
  const std::size_t first = round_up(place_, kAlignment);
  require(first <= bytes_.size() && count <= (bytes_.size() - first) / element, "array length");
  place_ = first + count * element;
  return bytes_.subspan(first, count * element);
}

}  // namespace lowdist
