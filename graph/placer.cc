#include "graph/placer.h"

#include <algorithm>
#include <limits>

#include "graph/placement/choose.h"
#include "graph/placement/transit.h"

namespace thaw::impl {
namespace {

std::string_view WordsFor(Tie tie) {
  switch (tie) {
    case Tie::kReference:
      return "shares a variable with";
    case Tie::kResource:
      return "shares a resource with";
    case Tie::kVariant:
      return "shares a list with";
    case Tie::kPrivateInput:
      return "shares a private buffer with";
    case Tie::kColocation:
      return "is colocated with";
  }
  return "";
}

// "is pinned to '/gpu:0'"
std::string DescribePin(const Node& node) {
  if (!node.pin.empty()) return Cat("is pinned to '", node.pin, "'");
  const PinnedLeader leader = LeaderOf(node);
  return Cat("is colocated with '", leader.name, "', which is pinned to '", leader.pin, "'");
}

std::string DescribeChain(const PlacementProblem& problem, std::string_view about_origin) {
  constexpr size_t kMostSteps = 12;
  std::string text = Cat("\n  ", Describe(*problem.origin), " ", about_origin);
  const auto shown = std::span(problem.chain).last(std::min(kMostSteps, problem.chain.size()));
  if (problem.is_chain_cut || shown.size() < problem.chain.size()) text += "\n  ...";
  for (const auto& [tie, node] : shown) {
    text += Cat("\n  and ", WordsFor(tie), " ", Describe(*node));
  }
  return text;
}

std::string DescribeCause(const PlacementProblem& problem, std::span<const DeviceName> devices) {
  const Node& node = *problem.node;
  std::string miss(MessageOf(ExplainMiss(problem.lookup, node.call.op->name, problem.device_type)));
  const std::string despite = Cat("it ", DescribePin(node), ", but ");
  switch (problem.kind) {
    case PlacementProblem::Kind::kNoKernel:
      return miss;
    case PlacementProblem::Kind::kBadPin:
      return despite + "that is not the name of a device";
    case PlacementProblem::Kind::kRemotePin:
      return despite + "that is another process of a cluster";
    case PlacementProblem::Kind::kNoSuchDevice:
      return Cat(despite, "the only devices are ", Join(devices, ", "));
    case PlacementProblem::Kind::kNoKernelAtPin:
      if (problem.origin == &node) return despite + miss;
      return Cat("it must be on the ", problem.device_type, ", because",
                 DescribeChain(problem, DescribePin(*problem.origin)), "\n  but ", miss);
    case PlacementProblem::Kind::kPinsConflict:
      return Cat("it ", DescribePin(node), ", but",
                 DescribeChain(problem, DescribePin(*problem.origin)));
    case PlacementProblem::Kind::kNoCommonDevice:
      return Cat("it must be on the ", problem.device_type, ", because",
                 DescribeChain(problem, "runs only there"), "\n  but ", miss);
  }
  return "";
}

}  // namespace

std::string ReasonOf(const Placement& placement) {
  std::string text(placement.reason);
  const size_t gap = text.find("{}");
  return gap == std::string::npos ? text : text.replace(gap, 2, placement.cause->name());
}

PlacementReport TryToPlace(const Graph& graph, std::span<const DeviceName> devices,
                           const PlacementOptions& options) {
  if (devices.empty() || devices.size() > std::numeric_limits<DeviceSet>::digits) {
    throw StatusError(InvalidArgument("cannot place nodes on ", devices.size(), " devices"));
  }
  const GraphSurvey survey(graph, devices);
  PlacementReport report;
  // With one device and no pin to check there is nothing to decide, unless a kernel is missing.
  const auto runs = [&](const Node* node) { return survey.DevicesThatRun(*node) != 0; };
  if (devices.size() == 1 && !options.strict && std::ranges::all_of(graph.nodes(), runs)) {
    report.placements.resize(graph.id_limit());
    for (const Node* node : graph.nodes()) {
      report.placements[node->id] = {0, survey.KernelOn(0, *node), "there is no GPU"};
    }
    return report;
  }
  LimitedGroups limited = FindLimits(survey, options);
  report.placements = ChooseDevices(survey, limited, options);
  PlaceTransitNodes(survey, report.placements);
  report.problems = std::move(limited.problems);
  return report;
}

std::string Describe(const PlacementProblem& problem, std::span<const DeviceName> devices) {
  return Cat("cannot place ", Describe(*problem.node), ": ", DescribeCause(problem, devices));
}

StatusOr<std::vector<Placement>> Place(const Graph& graph, std::span<const DeviceName> devices,
                                       const PlacementOptions& options) {
  constexpr size_t kMostProblems = 10;
  PlacementReport report = TryToPlace(graph, devices, options);
  if (report.problems.empty()) return std::move(report.placements);
  std::vector<std::string> lines;
  for (size_t i = 0; i < std::min(kMostProblems, report.problems.size()); ++i) {
    lines.push_back(Describe(report.problems[i], devices));
  }
  if (report.problems.size() > kMostProblems) {
    lines.push_back(Cat("and ", report.problems.size() - kMostProblems, " more"));
  }
  return InvalidArgument(Join(lines, "\n"));
}

}  // namespace thaw::impl
