#include "runtime/replay_variables.h"

#include <algorithm>
#include <map>

namespace thaw::impl {

PlanVariables::PlanVariables(std::vector<Variable*> variables, Device* gpu)
    : variables_(std::move(variables)),
      gpu_(gpu),
      versions_(variables_.size()),
      is_written_(variables_.size()) {}

void PlanVariables::NoteVersions() {
  std::ranges::transform(variables_, versions_.begin(), &Variable::version);
}

bool PlanVariables::NoteWrites() {
  bool is_news = false;
  for (size_t i = 0; i < variables_.size(); ++i) {
    if (is_written_[i] || variables_[i]->version() == versions_[i]) continue;
    is_written_[i] = is_news = true;
  }
  return is_news;
}

std::optional<VariableLocations> PlanVariables::Locate() const {
  VariableLocations locations;
  locations.reserve(variables_.size());
  for (Variable* variable : variables_) {
    if (variable->device() != gpu_) return std::nullopt;
    const Tensor value = *variable->Read();
    locations.push_back({variable, value.data<void>(), value.shape()});
  }
  return locations;
}

std::optional<VariableLocations> PlanVariables::PrepareWrites() {
  for (size_t i = 0; i < variables_.size(); ++i) {
    if (variables_[i]->device() != gpu_) return std::nullopt;
    if (is_written_[i] && !Catching([&] { return variables_[i]->Update(); }).ok()) {
      return std::nullopt;
    }
  }
  return Locate();
}

std::optional<std::vector<Variable*>> FindMoved(const VariableLocations& before,
                                                const VariableLocations& after) {
  std::vector<Variable*> moved;
  for (size_t i = 0; i < before.size(); ++i) {
    if (before[i] == after[i]) continue;
    Variable* variable = before[i].variable;
    if (before[i].shape != after[i].shape || variable->kind() == Variable::Kind::kReference) {
      return std::nullopt;
    }
    moved.push_back(variable);
  }
  return moved;
}

VariableHomes::VariableHomes(std::span<Variable* const> moved) {
  for (Variable* variable : moved) homes_.emplace_back(variable, *variable->Read());
}

VariableHomes::~VariableHomes() {
  for (auto& [variable, home] : homes_) variable->Assign(std::move(home)).IgnoreError();
}

void VariableHomes::CopyValuesHome() {
  std::map<const char*, const char*> starts_by_end;
  for (const auto& [variable, home] : homes_) {
    starts_by_end[home.data<char>() + home.bytes()] = home.data<char>();
  }
  // One variable's new value may be another's old one, which is about to be overwritten.
  std::vector<Tensor> values;
  for (const auto& [variable, home] : homes_) {
    Tensor& value = values.emplace_back(*variable->Read());
    const auto around = starts_by_end.upper_bound(value.data<char>());
    if (around != starts_by_end.end() && around->second <= value.data<char>())
      value = value.Clone();
  }
  for (size_t i = 0; i < homes_.size(); ++i) {
    CopyElements(values[i], 0, homes_[i].second, 0, values[i].size());
  }
}

}  // namespace thaw::impl
