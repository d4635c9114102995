// Whole files, in and out.
#ifndef THAW_CORE_IO_FILE_H_
#define THAW_CORE_IO_FILE_H_

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "core/status.h"

namespace thaw::impl {

// The contents of a file, mapped where that is possible. Whoever keeps any of them must
// mind that the file may change later.
class FileBytes {
 public:
  static StatusOr<FileBytes> Open(std::string_view path);
  // For a file that a model names. It refuses a pipe, which might never end.
  static StatusOr<FileBytes> OpenRegular(std::string_view path);
  static FileBytes FromMemory(std::string bytes);

  std::string_view view() const { return view_; }
  // What keeps the view mapped, or null where it is not; see core/mapped_tensors.h.
  std::shared_ptr<const void> mapping() const { return is_mapped_ ? owner_ : nullptr; }
  // Copies `part` of the view and drops its pages, so that it is never in memory twice.
  void CopyOut(std::string_view part, void* destination) const;

 private:
  std::shared_ptr<const void> owner_;
  std::string_view view_;
  bool is_mapped_ = false;
};

// Opens a file and returns the StatusOr of `parse(file)`, with the path before any error.
// Never throws.
template <typename Parse>
auto ParseFile(std::string_view path, const Parse& parse) -> decltype(parse(FileBytes())) {
  THAW_ASSIGN_OR_RETURN(const FileBytes file, Catching([&] { return FileBytes::Open(path); }));
  auto result = Catching([&] { return parse(file); });
  if (!result.ok()) return WithContext(result.status(), path);
  return result;
}

// The error that `errno` holds, as "cannot `action` '`path`': ...".
Status SystemError(std::string_view action, std::string_view path);

// Writes `parts` to a file that must not exist yet, and waits until the disk has them. On
// failure it leaves no file, and `errno` says why. The umask applies to `permissions`.
bool WriteNewFile(const std::string& path, std::span<const std::string_view> parts,
                  unsigned permissions = 0666);
// Renames within one folder, and waits until the disk has the new name. Sets `errno` on failure.
bool RenameDurably(const std::string& from, const std::string& to);

// Writes beside `path` and renames, so that neither a reader nor a crash finds half a file.
Status WriteFileAtomically(std::string_view path, std::string_view bytes);

}  // namespace thaw::impl

#endif  // THAW_CORE_IO_FILE_H_
