#include "tools/checkpoint_report.h"

#include <nlohmann/json.hpp>

#include "core/bytes.h"
#include "tools/terminal.h"

namespace thaw::impl {
namespace {

using ReportRows = std::vector<std::vector<std::string>>;

// How the two sides differ under the names that they have, before any conversion.
struct Differences {
  explicit Differences(const ConversionPlan& plan) {
    std::map<std::string_view, const InventoryItem*> stored;
    for (const InventoryItem& item : plan.stored.items) stored[item.name] = &item;
    for (const InventoryItem& item : plan.wanted.items) {
      const auto found = stored.extract(item.name);
      if (found.empty()) {
        missing.push_back(&item);
      } else if (!found.mapped()->Suits(item)) {
        mismatched.emplace_back(&item, found.mapped());
      }
    }
    for (const auto& [name, item] : stored) unused.push_back(item);
  }

  std::vector<const InventoryItem*> missing;
  std::vector<const InventoryItem*> unused;
  std::vector<std::pair<const InventoryItem*, const InventoryItem*>> mismatched;
};

nlohmann::ordered_json ItemJson(const InventoryItem& item) {
  nlohmann::ordered_json json = {
      {"name", item.name}, {"key", item.key}, {"dtype", ToString(item.dtype)}, {"shape", nullptr}};
  if (item.shape.has_rank()) json["shape"] = nlohmann::ordered_json::array();
  for (const int64_t size : item.shape.dims()) {
    json["shape"].push_back(size == kUnknown ? nlohmann::ordered_json()
                                             : nlohmann::ordered_json(size));
  }
  return json;
}

nlohmann::ordered_json ItemsJson(const std::vector<const InventoryItem*>& items) {
  nlohmann::ordered_json json = nlohmann::ordered_json::array();
  for (const InventoryItem* item : items) json.push_back(ItemJson(*item));
  return json;
}

void PrintDiffJson(const ConversionPlan& plan, const Differences& differences, bool fits) {
  nlohmann::ordered_json json = {{"fits", fits}, {"convertible", plan.problems.empty()}};
  json["missing"] = ItemsJson(differences.missing);
  json["unused"] = ItemsJson(differences.unused);
  json["mismatched"] = json["mapping"] = nlohmann::ordered_json::array();
  for (const auto& [wanted, stored] : differences.mismatched) {
    json["mismatched"].push_back(ItemJson(*wanted));
    json["mismatched"].back()["checkpoint"] = ItemJson(*stored);
  }
  for (const MappingLine& line : plan.mapping) {
    json["mapping"].push_back(
        {{"variables", line.variables}, {"tensors", line.tensors}, {"how", line.how}});
  }
  json["notes"] = plan.notes;
  json["warnings"] = plan.warnings;
  json["problems"] = plan.problems;
  PrintJson(json);
}

void PrintReportSection(std::string_view title, const ReportRows& rows) {
  if (rows.empty()) return;
  PrintLine(title);
  PrintTable(rows);
  PrintLine();
}

ReportRows RowsOfItems(const std::vector<const InventoryItem*>& items) {
  ReportRows rows;
  for (const InventoryItem* item : items) {
    rows.push_back({item->name, item->Describe(), IsTrainingState(*item) ? "(for training)" : ""});
  }
  return rows;
}

ReportRows RowsOfLines(const std::vector<std::string>& lines) {
  ReportRows rows;
  for (const std::string& line : lines) rows.push_back({line});
  return rows;
}

}  // namespace

void PrintCheckpointList(const Checkpoint& checkpoint, bool as_json) {
  std::map<std::string, std::string> names;
  for (const auto& [name, key] : checkpoint.KeysByVariableName()) names[key] = name;
  nlohmann::ordered_json tensors = nlohmann::ordered_json::array();
  ReportRows rows;
  int64_t elements = 0;
  int64_t bytes = 0;
  for (const auto& [key, entry] : checkpoint.entries()) {
    const std::string& name = names[key];
    const InventoryItem item{key, name.empty() ? key : name, entry.dtype, entry.shape};
    tensors.push_back(ItemJson(item));
    rows.push_back({key, item.Describe(), name});
    if (!kPlain.contains(entry.dtype)) continue;
    elements += entry.shape.num_elements();
    bytes += entry.shape.num_elements() * SizeOf(entry.dtype);
  }
  if (as_json) {
    return PrintJson({{"path", checkpoint.path()},
                      {"tensors", tensors},
                      {"elements", elements},
                      {"bytes", bytes}});
  }
  PrintLine(Cat(checkpoint.path(), ": ", Count(rows.size(), "tensor"), ", ",
                Count(elements, "number"), ", ", FormatBytes(bytes)));
  PrintTable(rows);
}

bool PrintCheckpointDiff(const ConversionPlan& plan, bool as_json) {
  const Differences differences(plan);
  const bool fits = plan.problems.empty() && plan.mapping.empty() && plan.unused.empty();
  if (as_json) {
    PrintDiffJson(plan, differences, fits);
    return fits;
  }
  ReportRows mismatched;
  for (const auto& [wanted, stored] : differences.mismatched) {
    mismatched.push_back({wanted->name, wanted->Describe() + " in the graph",
                          stored->Describe() + " in the checkpoint"});
  }
  PrintReportSection("Missing from the checkpoint", RowsOfItems(differences.missing));
  PrintReportSection("Unused by the graph", RowsOfItems(differences.unused));
  PrintReportSection("Of another shape or dtype", mismatched);
  PrintConversion(plan);
  PrintReportSection("Warnings", RowsOfLines(plan.warnings));
  PrintReportSection("Problems", RowsOfLines(plan.problems));
  if (fits)
    PrintLine(
        Cat("The checkpoint fits the graph's ", Count(plan.wanted.items.size(), "variable"), "."));
  return fits;
}

void PrintConversion(const ConversionPlan& plan) {
  ReportRows rows;
  for (const MappingLine& line : plan.mapping) {
    rows.push_back({Join(line.variables, ", ")});
    if (!line.tensors.empty()) rows.push_back({"  from " + Join(line.tensors, ", ")});
    rows.push_back({Cat("  (", line.how, ")")});
  }
  PrintReportSection("Mapping", rows);
  PrintReportSection("Notes", RowsOfLines(plan.notes));
}

}  // namespace thaw::impl
