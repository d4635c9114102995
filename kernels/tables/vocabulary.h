// Reads the entries of a lookup table from a text file.
#ifndef THAW_KERNELS_TABLES_VOCABULARY_H_
#define THAW_KERNELS_TABLES_VOCABULARY_H_

#include <cstdint>
#include <string>
#include <vector>

#include "core/tensor.h"

namespace thaw::impl {

// A file with an entry on each line, in any form that DecodeTextFile takes.
class Vocabulary {
 public:
  // Columns that are not in the file.
  static constexpr int64_t kLineNumber = -1;
  static constexpr int64_t kWholeLine = -2;

  // Takes the first `size` lines, which must exist, or all where `size` is -1.
  static StatusOr<Vocabulary> Read(const std::string& path, int64_t size);

  // A vector with that column of each line. Line numbers count from `first_line_number`.
  StatusOr<Tensor> Column(int64_t column, DType dtype, char delimiter,
                          int64_t first_line_number) const;

 private:
  std::string path_;
  std::vector<std::string> lines_;
};

}  // namespace thaw::impl

#endif  // THAW_KERNELS_TABLES_VOCABULARY_H_
