// What the user says about a conversion. docs/checkpoints.md has the syntax.
#ifndef THAW_RUNTIME_CONVERSION_RULES_H_
#define THAW_RUNTIME_CONVERSION_RULES_H_

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/rnn_layout.h"

namespace re2 {
class RE2;
}

namespace thaw::impl {

// A name in which `*` stands for any text. It also matches everything in the scope of that name.
class NamePattern {
 public:
  struct Match {
    std::vector<std::string> stars;
    std::string rest;  // Empty, or from a slash on.
  };

  explicit NamePattern(std::string text);

  const std::string& text() const { return text_; }
  std::optional<Match> Find(std::string_view name) const;
  // The text, with the stars of `match` for its own and with the rest appended.
  std::string Fill(const Match& match) const;

 private:
  std::string text_;
  std::shared_ptr<const re2::RE2> regex_;
};

struct NameRule {
  enum class Kind { kRename, kShare, kSkip };

  Kind kind;
  NamePattern subject;
  std::vector<NamePattern> targets;
};

struct ConversionRules {
  // `bytes` are text with a rule on each line.
  Status Add(std::string_view bytes);
  Status AddFile(std::string_view path);

  std::vector<NameRule> names;
  std::optional<double> source_forget_bias;
  std::optional<double> target_forget_bias;
  // The layouts of the checkpoint's cuDNN buffers, by name.
  std::map<std::string, RnnLayout> buffers;
  // The graph that wrote the checkpoint, where it does not lie beside it.
  std::string source_model;
};

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_CONVERSION_RULES_H_
