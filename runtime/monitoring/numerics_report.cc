#include "runtime/monitoring/numerics_report.h"

#include <algorithm>
#include <span>

#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"

namespace thaw::impl {
namespace {

std::string Headline(const Origin& origin) {
  const std::string_view flaw = ToString(origin.flaw);
  switch (origin.kind) {
    case Origin::Kind::kMade:
      return Cat(flaw, " was made from finite inputs by ", origin.description);
    case Origin::Kind::kFed:
      return Cat(flaw, " was fed to '", origin.node, "'");
    case Origin::Kind::kConstant:
      return Cat(flaw, " is in the constant '", origin.node, "'");
    case Origin::Kind::kVariable:
      return Cat(flaw, " was already in the variable '", origin.node, "'");
    case Origin::Kind::kStored:
      break;
  }
  return Cat(flaw, " was already in what '", origin.node, "' reads");
}

// "3rd"
std::string Ordinal(int64_t number) {
  constexpr std::string_view kEndings[] = {"th", "st", "nd", "rd"};
  return Cat(number, kEndings[number % 10 > 3 || number % 100 / 10 == 1 ? 0 : number % 10]);
}

std::string StepText(const NumericsReport& report) {
  if (!report.is_training)
    return report.step > 1 ? Cat("the ", Ordinal(report.step), " run with these feeds and fetches")
                           : "";
  return Cat("the ", Ordinal(report.step), " step (", Count(report.step - 1, "step"),
             " done before it)");
}

std::string InputText(const InputValue& input) {
  std::string name = input.name.empty() ? input.type : Cat("'", input.name, "' ", input.type);
  if (input.range.empty()) return name;
  if (input.value.empty() || input.value == input.range) return Cat(name, " is ", input.range);
  return Cat(name, " is ", input.value, " there; ", input.range);
}

std::string Advice(const Origin& origin) {
  constexpr std::pair<std::string_view, std::string_view> kAdviceByOps[] = {
      {" Sqrt Rsqrt Log Pow ", "Keep its input above 0, as by Maximum(x, 1e-12)."},
      {" RealDiv Div Reciprocal Inv ", "Keep the divisor away from 0."},
      {" Exp Expm1 Cosh Sinh ", "Bound its input: the result is too large for the dtype."},
      {" Cast ", "Scale or clip its input: it is too large for the new dtype."}};
  if (origin.kind == Origin::Kind::kVariable)
    return "Go back to a checkpoint from before it, and check from there.";
  if (origin.kind != Origin::Kind::kMade) return "";
  if (const std::string forward = ForwardNodeOf(origin.node); !forward.empty())
    return Cat("Keep the input of '", forward, "' away from where its slope is infinite.");
  for (const auto& [ops, advice] : kAdviceByOps) {
    if (ops.find(Cat(" ", origin.op, " ")) != std::string_view::npos) return std::string(advice);
  }
  return "";
}

std::string MaskedText(const Origin& origin) {
  return Cat(Headline(origin),
             origin.masked_by.empty() ? "" : Cat("; it vanishes at '", origin.masked_by, "'"));
}

}  // namespace

std::string_view ToString(Origin::Kind kind) {
  constexpr std::string_view kNames[] = {"made", "fed", "constant", "variable", "stored"};
  return kNames[static_cast<int>(kind)];
}

// Both thaw and TensorFlow write "gradients/FORWARD_grad/...", perhaps within other scopes.
std::string ForwardNodeOf(std::string_view name) {
  const std::vector<std::string> parts = absl::StrSplit(std::string(name), '/');
  auto last = parts.end() - 1;
  while (last != parts.begin() && !last->ends_with("_grad")) --last;
  if (last == parts.begin()) return "";
  auto scope = std::find_if(parts.begin(), last,
                            [](const std::string& part) { return part.starts_with("gradients"); });
  if (scope == last) scope = parts.begin();
  const std::string forward = Join(std::span(scope + 1, last + 1), "/");
  return forward.substr(0, forward.rfind("_grad"));
}

std::string FailureText(const NumericsReport& report) {
  constexpr size_t kMostInputs = 10;
  constexpr size_t kMostMasked = 3;
  const Origin& origin = *report.origin;
  std::string text = Headline(origin);
  const auto add = [&](const char* label, const std::string& line) {
    if (!line.empty()) absl::StrAppendFormat(&text, "\n  %-8s %s", label, line);
  };
  if (const std::string forward = ForwardNodeOf(origin.node); !forward.empty())
    add("forward", Cat("it is part of the gradient of '", forward, "'"));
  add("when", StepText(report));
  add("loop", IterationsText(origin.iterations));
  add("where",
      Cat(origin.element.rank() == 0
              ? ""
              : Cat("element ", origin.element,
                    origin.count > 1 ? Cat(" and ", origin.count - 1, " more") : "", " of "),
          origin.output.empty() ? "" : Cat(origin.output, ", "), origin.type,
          origin.device.starts_with(kGpu) ? Cat(", on ", origin.device) : ""));
  for (size_t i = 0; i < std::min(origin.inputs.size(), kMostInputs); ++i)
    add(i == 0 ? "inputs" : "", InputText(origin.inputs[i]));
  if (origin.inputs.size() > kMostInputs)
    add("", Cat("and ", origin.inputs.size() - kMostInputs, " more"));
  if (!report.became_nan_at.empty())
    add("then", Cat("it became NaN at '", report.became_nan_at, "'"));
  add("reaches", report.reaches);
  if (report.restored_variables)
    add("state",
        Cat("every variable is as it was before this ", report.is_training ? "step" : "run"));
  const std::string advice = Advice(origin);
  add("do", advice);
  if (!advice.empty() && origin.kind == Origin::Kind::kMade && report.restored_variables)
    add("", "Masking its result is not enough: a gradient multiplies by 0, and that gives NaN.");
  for (size_t i = 0; i < std::min(report.masked.size(), kMostMasked); ++i)
    add(i == 0 ? "masked" : "", MaskedText(report.masked[i]));
  return text;
}

std::vector<std::string> MaskedNotes(const std::vector<Origin>& masked) {
  constexpr size_t kMostNotes = 5;
  std::vector<std::string> notes;
  for (size_t i = 0; i < std::min(masked.size(), kMostNotes); ++i)
    notes.push_back(Cat("note: harmless so far: ", MaskedText(masked[i])));
  if (masked.size() > kMostNotes)
    notes.push_back(Cat("note: and ", masked.size() - kMostNotes, " more like these"));
  return notes;
}

std::string NumericsText(const NumericsReport& report) {
  if (report.origin) return FailureText(report);
  std::vector<std::string> lines = MaskedNotes(report.masked);
  lines.emplace_back("No NaN or infinity reached a fetch or spoilt a variable.");
  return Join(lines, "\n");
}

}  // namespace thaw::impl
