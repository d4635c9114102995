// What a shared library defines and needs, read without running any of it.
#ifndef THAW_API_INTERNAL_ELF_SYMBOLS_H_
#define THAW_API_INTERNAL_ELF_SYMBOLS_H_

#include <set>
#include <string_view>

#include "core/status.h"

namespace thaw::impl {

// The names point into the file's bytes.
struct ElfSymbols {
  bool has_table = false;  // A library can be stripped of the headers that lead to it.
  std::set<std::string_view> defined;
  std::set<std::string_view> needed;
};

// Refuses what is no whole shared library for this machine.
StatusOr<ElfSymbols> ReadElfSymbols(std::string_view file);

}  // namespace thaw::impl

#endif  // THAW_API_INTERNAL_ELF_SYMBOLS_H_
