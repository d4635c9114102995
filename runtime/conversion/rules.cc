#include "runtime/conversion/rules.h"

#include <re2/re2.h>

#include <algorithm>
#include <cmath>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "core/io/file.h"
#include "core/io/file_kind.h"
#include "core/io/text_file.h"

namespace thaw::impl {
namespace {

using RuleWords = std::vector<std::string>;

int64_t StarCount(std::string_view text) { return std::ranges::count(text, '*'); }

// People copy names from listings, which write a scope as "a/" and a variable as "a/w:0".
NamePattern PatternOf(std::string_view word) {
  if (word.ends_with(":0")) word.remove_suffix(2);
  if (word.ends_with('/')) word.remove_suffix(1);
  return NamePattern(std::string(word));
}

void AddNameRule(NameRule::Kind kind, const RuleWords& words, ConversionRules& rules) {
  NameRule rule{kind, PatternOf(words[1]), {}};
  for (size_t i = 2; i < words.size(); ++i) rule.targets.push_back(PatternOf(words[i]));
  rules.names.push_back(std::move(rule));
}

Status AddRename(const RuleWords& words, ConversionRules& rules) {
  THAW_REQUIRE(words.size() == 3, "write 'rename OLD NEW'");
  THAW_REQUIRE(StarCount(words[2]) <= StarCount(words[1]), "'", words[2], "' has more stars than '",
               words[1], "'");
  AddNameRule(NameRule::Kind::kRename, words, rules);
  return OkStatus();
}

Status AddShare(const RuleWords& words, ConversionRules& rules) {
  THAW_REQUIRE(words.size() >= 3, "write 'share TENSOR VARIABLE...'");
  THAW_REQUIRE(StarCount(words[1]) == 0, "what is shared has one name, so '", words[1],
               "' cannot have a star");
  AddNameRule(NameRule::Kind::kShare, words, rules);
  return OkStatus();
}

Status AddSkip(const RuleWords& words, ConversionRules& rules) {
  THAW_REQUIRE(words.size() >= 2, "write 'skip NAME...'");
  for (size_t i = 1; i < words.size(); ++i) {
    AddNameRule(NameRule::Kind::kSkip, {words[0], words[i]}, rules);
  }
  return OkStatus();
}

Status AddForgetBias(const RuleWords& words, ConversionRules& rules) {
  double value = 0;
  THAW_REQUIRE(words.size() == 3 && (words[1] == "source" || words[1] == "target"),
               "write 'forget_bias source NUMBER' or 'forget_bias target NUMBER'");
  THAW_REQUIRE(absl::SimpleAtod(words[2], &value) && std::isfinite(value), "'", words[2],
               "' is not a number such as 1 or 0.5");
  (words[1] == "source" ? rules.source_forget_bias : rules.target_forget_bias) = value;
  return OkStatus();
}

Status AddBuffer(const RuleWords& words, ConversionRules& rules) {
  constexpr std::string_view kUsage =
      "write 'cudnn TENSOR lstm|gru inputs=N units=N [layers=N] [directions=2] [projection=N]'";
  THAW_REQUIRE(words.size() >= 5 && (words[2] == "lstm" || words[2] == "gru"), kUsage);
  RnnLayout layout{.mode = words[2] == "lstm" ? RnnMode::kLstm : RnnMode::kGru};
  const std::map<std::string, int64_t*> sizes = {{"inputs", &layout.inputs},
                                                 {"units", &layout.units},
                                                 {"layers", &layout.layers},
                                                 {"directions", &layout.directions},
                                                 {"projection", &layout.projection}};
  for (size_t i = 3; i < words.size(); ++i) {
    const std::pair<std::string, std::string> pair = absl::StrSplit(words[i], '=');
    const auto size = sizes.find(pair.first);
    THAW_REQUIRE(size != sizes.end() && absl::SimpleAtoi(pair.second, size->second), kUsage);
  }
  THAW_REQUIRE(layout.directions == 1 || layout.directions == 2, "directions must be 1 or 2, not ",
               layout.directions);
  THAW_RETURN_IF_ERROR(layout.Check());
  rules.buffers[PatternOf(words[1]).text()] = layout;
  return OkStatus();
}

Status AddRuleLine(std::string_view line, ConversionRules& rules) {
  const RuleWords words = absl::StrSplit(std::string(line.substr(0, line.find('#'))),
                                         absl::ByAnyChar(" \t"), absl::SkipEmpty());
  if (words.empty()) return OkStatus();
  constexpr std::pair<std::string_view, Status (*)(const RuleWords&, ConversionRules&)> kVerbs[] = {
      {"rename", AddRename},
      {"share", AddShare},
      {"skip", AddSkip},
      {"forget_bias", AddForgetBias},
      {"cudnn", AddBuffer}};
  std::vector<std::string_view> verbs;
  for (const auto& [verb, add] : kVerbs) {
    if (words[0] == verb) return add(words, rules);
    verbs.push_back(verb);
  }
  return InvalidArgument("a rule starts with one of ", Join(verbs, ", "), ", not '", words[0], "'");
}

}  // namespace

NamePattern::NamePattern(std::string text) : text_(std::move(text)) {
  std::vector<std::string> literals = absl::StrSplit(text_, '*');
  for (std::string& literal : literals) literal = RE2::QuoteMeta(literal);
  RE2::Options options(RE2::Quiet);
  options.set_encoding(RE2::Options::EncodingLatin1);  // Names are bytes.
  regex_ = std::make_shared<const RE2>(Join(literals, "(.*?)") + "(/.*)?", options);
}

std::optional<NamePattern::Match> NamePattern::Find(std::string_view name) const {
  std::vector<re2::StringPiece> groups(StarCount(text_) + 2);
  if (!regex_->Match({name.data(), name.size()}, 0, name.size(), RE2::ANCHOR_BOTH, groups.data(),
                     groups.size())) {
    return std::nullopt;
  }
  Match match{.rest = std::string(groups.back())};
  for (size_t i = 1; i + 1 < groups.size(); ++i) match.stars.emplace_back(groups[i]);
  return match;
}

std::string NamePattern::Fill(const Match& match) const {
  std::string name;
  size_t star = 0;
  for (const char c : text_) name += c == '*' ? match.stars.at(star++) : std::string(1, c);
  return name + match.rest;
}

Status ConversionRules::Add(std::string_view bytes) {
  THAW_ASSIGN_OR_RETURN(const std::string text, DecodeTextFile(bytes));
  THAW_REQUIRE(LooksLikeText(text), "rules must be text", WhatItIsInstead(bytes));
  const std::vector<std::string> lines = absl::StrSplit(text, '\n');
  for (size_t i = 0; i < lines.size(); ++i) {
    const std::string_view line = Trim(lines[i]);
    const Status status = AddRuleLine(line, *this);
    if (status.ok()) continue;
    return WithContext(status, lines.size() > 1 ? Cat("line ", i + 1) : Cat("'", line, "'"));
  }
  return OkStatus();
}

Status ConversionRules::AddFile(std::string_view path) {
  THAW_ASSIGN_OR_RETURN(const FileBytes file, FileBytes::Open(path));
  const Status status = Add(file.view());
  return status.ok() ? status : WithContext(status, path);
}

}  // namespace thaw::impl
