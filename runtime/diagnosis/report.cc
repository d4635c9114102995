#include "runtime/diagnosis/report.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <span>

#include "absl/strings/str_split.h"
#include "core/text.h"

namespace thaw::impl {
namespace {

using Lines = std::vector<std::string>;
using OrderedJson = nlohmann::ordered_json;

// Breaks between words, and indents what follows the first line as far as `label` is long.
void AddParagraph(Lines& lines, const std::string& label, const std::string& text) {
  constexpr size_t kWidth = 100;
  if (text.empty()) return;
  lines.push_back(label);
  const Lines words = absl::StrSplit(text, absl::ByAnyChar(" \n"), absl::SkipEmpty());
  for (const std::string& word : words) {
    const size_t used = lines.back().size();
    if (used > label.size() && used + 1 + word.size() > kWidth)
      lines.emplace_back(label.size(), ' ');
    lines.back() += lines.back().size() > label.size() ? " " + word : word;
  }
}

// "in decode > While (loop) > body:", or nothing at the top of the main graph.
std::string SurroundingsText(const NodePlace& node) {
  Lines steps = node.path;
  for (const std::string& loop : node.loops) {
    // The loops of TF1 are frames, which no call leads into.
    auto step = std::ranges::find(steps, loop);
    if (step == steps.end()) step = steps.insert(step, loop);
    *step += " (loop)";
  }
  return steps.empty() ? "" : Cat("in ", Join(steps, " > "), ":");
}

void AddNodes(Lines& lines, const std::vector<NodePlace>& nodes, const std::string& title,
              size_t most) {
  const bool has_one_op = std::ranges::all_of(nodes, [&](const NodePlace& node) {
    return node.op == nodes[0].op && title.find(node.op) != std::string::npos;
  });
  const size_t shown = nodes.size() <= most + 1 ? nodes.size() : most;
  std::map<std::string, std::multiset<std::string>> names;
  for (const NodePlace& node : std::span(nodes).first(shown)) {
    names[SurroundingsText(node)].insert(
        has_one_op || node.op.empty() ? node.name : Cat(node.name, " (", node.op, ")"));
  }
  const std::string indent = "         ";
  const size_t first = lines.size();
  for (const auto& [surroundings, inside] : names) {
    AddParagraph(lines, indent, surroundings);
    for (const std::string& name : inside)
      lines.push_back(Cat(indent, surroundings.empty() ? "" : "  ", name));
  }
  if (shown < nodes.size()) lines.push_back(Cat(indent, "and ", nodes.size() - shown, " more"));
  if (first < lines.size()) lines[first].replace(0, indent.size(), "  where  ");
}

std::string WithCount(const std::string& title, const std::vector<NodePlace>& nodes) {
  return nodes.size() > 1 ? Cat(title, " (", nodes.size(), " nodes)") : title;
}

std::string Verdict(const Diagnosis& diagnosis) {
  const int errors = diagnosis.errors();
  const int64_t notes = std::ssize(diagnosis.findings) - errors;
  return Cat(errors == 0 ? "Nothing would stop a run" : Count(errors, "error"), " in ",
             diagnosis.target, notes == 0 ? "" : Cat("; ", Count(notes, "note")), ".");
}

OrderedJson PlacesJson(const std::vector<NodePlace>& nodes) {
  OrderedJson list = OrderedJson::array();
  for (const NodePlace& node : nodes) {
    OrderedJson& json = list.emplace_back();
    json["name"] = node.name;
    json["op"] = node.op;
    json["function"] = node.function;
    json["path"] = node.path;
    json["loops"] = node.loops;
    json["inlined_name"] = node.inlined_name;
  }
  return list;
}

}  // namespace

Lines DiagnosisLines(const Diagnosis& diagnosis) {
  Lines lines;
  for (const Finding& finding : diagnosis.findings) {
    AddParagraph(
        lines, finding.is_error ? "error: " : "note: ", WithCount(finding.summary, finding.nodes));
    AddNodes(lines, finding.nodes, finding.summary, finding.is_error ? 4 : 2);
    AddParagraph(lines, "  why    ", finding.why);
    AddParagraph(lines, "  do     ", finding.advice);
    AddParagraph(lines, "  --fix  ", finding.remedy);
    lines.emplace_back();
  }
  for (const Change& change : diagnosis.changes) {
    AddParagraph(lines, "change: ", WithCount(change.description, change.nodes));
    AddNodes(lines, change.nodes, change.description, 8);
    AddParagraph(lines, "  warning  ", change.warning);
    lines.emplace_back();
  }
  if (!diagnosis.fixed.empty()) {
    lines.push_back(
        Cat("Wrote ", diagnosis.fixed, diagnosis.changes.empty() ? ", with no change." : "."));
  }
  lines.push_back(Verdict(diagnosis));
  return lines;
}

std::string DiagnosisJson(const Diagnosis& diagnosis) {
  OrderedJson report;
  report["target"] = diagnosis.target;
  report["ok"] = diagnosis.errors() == 0;
  report["findings"] = OrderedJson::array();
  for (const Finding& finding : diagnosis.findings) {
    OrderedJson& json = report["findings"].emplace_back();
    json["severity"] = finding.is_error ? "error" : "note";
    json["cause"] = ToString(finding.cause);
    json["summary"] = finding.summary;
    json["why"] = finding.why;
    json["advice"] = finding.advice;
    json["remedy"] = finding.remedy;
    json["nodes"] = PlacesJson(finding.nodes);
  }
  report["fixed"] = diagnosis.fixed.empty() ? OrderedJson() : OrderedJson(diagnosis.fixed);
  report["changes"] = OrderedJson::array();
  for (const Change& change : diagnosis.changes) {
    OrderedJson& json = report["changes"].emplace_back();
    json["description"] = change.description;
    json["warning"] = change.warning;
    json["nodes"] = PlacesJson(change.nodes);
  }
  return report.dump(2, ' ', /*ensure_ascii=*/true, OrderedJson::error_handler_t::replace);
}

}  // namespace thaw::impl
