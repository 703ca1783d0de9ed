#include "core/file_format.h"

#include <gmock/gmock.h>

#include <fstream>

#include "lowdist/error.h"
#include "support/inputs.h"

namespace lowdist {
namespace {

namespace fs = std::filesystem;
using inputs::error_of;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr FileKind kKind{"sample", 3};

FileWriter sample() {
  FileWriter writer(kKind);
  writer.put_integer(7);
  writer.put_owned(std::vector<std::uint8_t>{1, 2, 3});
  writer.put_real(-0.5);
  writer.put_owned(std::vector<float>{});
  return writer;
}

void expect_sample(FileReader reader) {
  EXPECT_EQ(reader.integer(0, 7, "count"), 7);
  const SharedArray<std::uint8_t> bytes = reader.array<std::uint8_t>();
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(bytes.data()) % 64, 0);
  EXPECT_THAT(std::vector(bytes.begin(), bytes.end()), ElementsAre(1, 2, 3));
  EXPECT_EQ(reader.real(), -0.5);
  EXPECT_THAT(error_of([&] { reader.finish(); }), HasSubstr("impossible length"));
  EXPECT_TRUE(reader.array<float>(0, "list").empty());
  reader.finish();
  EXPECT_THAT(error_of([&] { reader.integer(); }), HasSubstr("impossible length"));
}

TEST(FileFormat, ReadsBackFromBytesAndFromAFile) {
  expect_sample({sample().to_bytes(), kKind});

  Executor executor({});
  const fs::path folder = fs::path(testing::TempDir()) / ("lowdist-" + std::to_string(getpid()));
  fs::create_directory(folder);
  std::ofstream(folder / "old") << "private";
  fs::permissions(folder / "old", fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink("old", folder / "link");
  sample().save(folder / "link", executor);
  expect_sample({folder / "old", kKind, executor});
  EXPECT_EQ(fs::status(folder / "old").permissions() & fs::perms::others_read, fs::perms::none);
  EXPECT_THROW(sample().save(folder / "missing" / "file", executor), fs::filesystem_error);
  EXPECT_THAT(error_of([&] { sample().save(folder, executor); }), HasSubstr("may be replaced"));
  EXPECT_THAT(error_of([&] { FileReader(folder, kKind, executor); }), HasSubstr("not a saved"));
  EXPECT_EQ(fs::remove_all(folder), 3);
}

TEST(FileFormat, RefusesEveryCutAndEveryFlippedBit) {
  std::vector<std::byte> bytes = sample().to_bytes();
  for (std::size_t place = 0; place < bytes.size(); ++place) {
    EXPECT_THROW(FileReader(std::span(bytes).first(place), kKind), Error);
    for (int bit = 0; bit < 8; ++bit) {
      bytes[place] ^= std::byte{1} << bit;
      EXPECT_THROW(FileReader(bytes, kKind), Error);
      bytes[place] ^= std::byte{1} << bit;
    }
  }
  EXPECT_THAT(error_of([&] { FileReader(bytes, {"sample", 4}); }), HasSubstr("version 3"));
  EXPECT_THAT(error_of([&] { FileReader(bytes, {"other", 3}); }), HasSubstr("not a saved other"));
}

}  // namespace
}  // namespace lowdist
