// Building messages out of mixed values.
#ifndef THAW_CORE_TEXT_H_
#define THAW_CORE_TEXT_H_

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace thaw::impl {

void AppendReal(std::string& text, double value);

// Appends a string, a number, anything with a `ToString` overload, or a range
// of those (as "[a,b]").
template <typename T>
void AppendText(std::string& text, const T& value) {
  if constexpr (std::is_convertible_v<const T&, std::string_view>) {
    text += std::string_view(value);
  } else if constexpr (requires { value.substr(0).data(); }) {
    text.append(value.data(), value.size());  // Abseil's own string_view.
  } else if constexpr (std::same_as<T, bool>) {
    text += value ? "true" : "false";
  } else if constexpr (std::same_as<T, char>) {
    text += value;
  } else if constexpr (std::integral<T>) {
    text += std::to_string(value);
  } else if constexpr (std::floating_point<T>) {
    AppendReal(text, value);
  } else if constexpr (requires { ToString(value); }) {
    text += ToString(value);
  } else {
    text += '[';
    const char* separator = "";
    for (const auto& item : value) {
      text += separator;
      AppendText(text, item);
      separator = ",";
    }
    text += ']';
  }
}

// One argument of `Cat`. Erasing the type keeps the thousands of error paths in
// kernels down to a few instructions each.
class TextPiece {
 public:
  template <typename T>
  explicit TextPiece(const T& value) : value_(&value), append_(&Append<T>) {}
  explicit TextPiece(const char* value) : value_(value), append_(&AppendChars) {}

  void AppendTo(std::string& text) const { append_(text, value_); }

 private:
  template <typename T>
  static void Append(std::string& text, const void* value) {
    AppendText(text, *static_cast<const T*>(value));
  }
  static void AppendChars(std::string& text, const void* value);

  const void* value_;
  void (*append_)(std::string&, const void*);
};

std::string CatPieces(std::initializer_list<TextPiece> pieces);

template <typename... Args>
std::string Cat(const Args&... args) {
  return CatPieces({TextPiece(args)...});
}

template <typename Range>
std::string Join(const Range& items, std::string_view separator) {
  std::string text;
  bool first = true;
  for (const auto& item : items) {
    if (!first) text += separator;
    AppendText(text, item);
    first = false;
  }
  return text;
}

std::string_view Trim(std::string_view text);

// "1 input", "2 inputs".
std::string Count(int64_t count, std::string_view noun);

// Up to three of `known` that `name` may be a slip for, nearest first.
std::vector<std::string> NearNames(std::string_view name, std::span<const std::string_view> known);

// " Did you mean 'a' or 'b'?", or nothing where no name is near.
std::string DidYouMean(std::string_view name, std::span<const std::string_view> known);

}  // namespace thaw::impl

#endif  // THAW_CORE_TEXT_H_
