#include "api/internal/elf_symbols.h"

#include <link.h>

#include <cstring>

// The linker's name for the header of the binary that holds this code.
extern "C" const ElfW(Ehdr) __ehdr_start;  // NOLINT(readability-identifier-naming)

namespace thaw::impl {
namespace {

StatusOr<std::string_view> PartOfElf(std::string_view file, uint64_t offset, uint64_t bytes) {
  if (offset > file.size() || bytes > file.size() - offset)
    return DataLoss("the file is cut short");
  return file.substr(offset, bytes);
}

template <typename T>
StatusOr<T> EntryOfElf(std::string_view file, uint64_t table, uint64_t index) {
  THAW_ASSIGN_OR_RETURN(const auto entries, PartOfElf(file, table, (index + 1) * sizeof(T)));
  T entry;
  std::memcpy(&entry, entries.data() + index * sizeof(T), sizeof(T));
  return entry;
}

}  // namespace

StatusOr<ElfSymbols> ReadElfSymbols(std::string_view file) {
  THAW_REQUIRE(file.starts_with(ELFMAG), "it is no shared library");
  THAW_ASSIGN_OR_RETURN(const auto header, EntryOfElf<ElfW(Ehdr)>(file, 0, 0));
  THAW_REQUIRE(header.e_ident[EI_CLASS] == __ehdr_start.e_ident[EI_CLASS] &&
                   header.e_machine == __ehdr_start.e_machine,
               "it was built for another kind of processor");
  THAW_REQUIRE(header.e_type == ET_DYN, "it is no shared library; link it with -shared");
  // The system's loader crashes on a segment that the file lacks.
  for (int i = 0; i < header.e_phnum; ++i) {
    THAW_ASSIGN_OR_RETURN(const auto segment, EntryOfElf<ElfW(Phdr)>(file, header.e_phoff, i));
    THAW_RETURN_IF_ERROR(PartOfElf(file, segment.p_offset, segment.p_filesz).status());
  }

  ElfSymbols symbols;
  for (int i = 0; i < header.e_shnum; ++i) {
    THAW_ASSIGN_OR_RETURN(const auto table, EntryOfElf<ElfW(Shdr)>(file, header.e_shoff, i));
    if (table.sh_type != SHT_DYNSYM) continue;
    symbols.has_table = true;
    THAW_ASSIGN_OR_RETURN(const auto text,
                          EntryOfElf<ElfW(Shdr)>(file, header.e_shoff, table.sh_link));
    THAW_ASSIGN_OR_RETURN(const auto names, PartOfElf(file, text.sh_offset, text.sh_size));
    for (uint64_t index = 0; index < table.sh_size / sizeof(ElfW(Sym)); ++index) {
      THAW_ASSIGN_OR_RETURN(const auto symbol, EntryOfElf<ElfW(Sym)>(file, table.sh_offset, index));
      if (symbol.st_name >= names.size()) return DataLoss("its table of symbols is damaged");
      const std::string_view rest = names.substr(symbol.st_name);
      (symbol.st_shndx == SHN_UNDEF ? symbols.needed : symbols.defined)
          .insert(rest.substr(0, rest.find('\0')));
    }
  }
  return symbols;
}

}  // namespace thaw::impl
