#include <algorithm>
#include <array>
#include <map>

#include "absl/strings/str_replace.h"
#include "core/printable.h"
#include "runtime/drawing/formats.h"

namespace thaw::impl {
namespace {

// Graphviz reads backslashes and HTML's entities in a label, and refuses very long strings.
std::string DotText(std::string_view text) {
  constexpr size_t kLongest = 500;
  const std::string shown = Printable(text.substr(0, kLongest));
  return absl::StrReplaceAll(shown, {{"\\", "\\\\"}, {"\"", "\\\""}, {"&", "&amp;"}});
}

struct Cluster {
  std::map<std::string_view, std::unique_ptr<Cluster>> inner;
  std::vector<std::pair<int, std::string_view>> nodes;  // With the rest of their names.
};

class DotWriter {
 public:
  explicit DotWriter(const Drawing& drawing) : drawing_(drawing), findings_(drawing.nodes.size()) {
    for (const Finding& finding : drawing.diagnosis.findings) {
      for (const int node : drawing.NodesOf(finding)) findings_[node].push_back(&finding);
    }
  }

  std::string Write() && {
    text_ = Cat("digraph {\nlabel=\"", DotText(drawing_.title), "\"; labelloc=t; newrank=true;\n",
                "fontname=Helvetica; style=rounded; color=gray70;\n",
                "node [shape=box, style=\"filled,rounded\", fontname=Helvetica, fontsize=11];\n",
                "edge [color=gray45, fontname=Helvetica, fontsize=9];\n");
    WriteCluster(Clusters());
    WriteEdges();
    return std::move(text_) + "}\n";
  }

 private:
  Cluster Clusters() const {
    constexpr int kDeepestScope = 64;
    Cluster root;
    for (int i = 0; i < std::ssize(drawing_.nodes); ++i) {
      Cluster* cluster = &root;
      std::string_view rest = drawing_.nodes[i].name;
      for (int depth = 0; depth < kDeepestScope; ++depth) {
        const size_t slash = rest.find('/');
        if (slash == std::string_view::npos) break;
        std::unique_ptr<Cluster>& inner = cluster->inner[rest.substr(0, slash)];
        if (inner == nullptr) inner = std::make_unique<Cluster>();
        cluster = inner.get();
        rest.remove_prefix(slash + 1);
      }
      cluster->nodes.emplace_back(i, rest);
    }
    return root;
  }

  void WriteCluster(const Cluster& cluster) {
    for (const auto& [node, label] : cluster.nodes) WriteNode(node, label);
    for (const auto& [name, inner] : cluster.inner) {
      if (inner->inner.empty() && inner->nodes.size() == 1) {
        WriteNode(inner->nodes[0].first, Cat(name, "/", inner->nodes[0].second));
        continue;
      }
      text_ += Cat("subgraph cluster_", clusters_++, " {\nlabel=\"", DotText(name), "\";\n");
      WriteCluster(*inner);
      text_ += "}\n";
    }
  }

  std::string_view FillOf(const std::string& device) const {
    constexpr std::array kGpuFills = {"#a7dfb5", "#d3c1f2", "#9fe0e0", "#e6e39a"};
    if (device.empty()) return "#f1f2f4";
    if (device == drawing_.devices.back()) return "#b9d7f7";
    const auto index = std::ranges::find(drawing_.devices, device) - drawing_.devices.begin();
    return kGpuFills[index % kGpuFills.size()];
  }

  void WriteNode(int index, std::string_view label) {
    const DrawnNode& node = drawing_.nodes[index];
    text_ += Cat("n", index, " [label=\"", DotText(label), "\\n", DotText(node.op),
                 node.device.empty() ? "" : " on ", node.device);
    const std::vector<const Finding*>& findings = findings_[index];
    for (const Finding* finding : findings) {
      text_ += Cat("\\n", finding->is_error ? "error: " : "note: ", DotText(finding->summary));
    }
    text_ += Cat("\", fillcolor=\"", FillOf(node.device), "\"");
    if (!findings.empty()) {
      text_ += Cat(", penwidth=3, color=", findings[0]->is_error ? "red3" : "goldenrod");
    } else if (node.op == "Const") {
      text_ += ", fontsize=8, fontcolor=gray40, color=gray80, height=0.2";
    }
    text_ += "];\n";
  }

  void WriteEdge(int from, int to, std::string_view style) {
    text_ += Cat("n", from, " -> n", to, " [", style, "];\n");
  }

  void WriteEdges() {
    std::set<std::pair<int, int>> copied;  // Readers and their inputs.
    for (const DrawnCopy& copy : drawing_.copies) {
      copied.emplace(copy.reader, copy.input);
      WriteEdge(copy.tensor.node, copy.reader,
                Cat("color=darkorange2, penwidth=2, label=\"", copy.from, " to ", copy.to, "\""));
    }
    for (int i = 0; i < std::ssize(drawing_.nodes); ++i) {
      const DrawnNode& node = drawing_.nodes[i];
      for (int input = 0; input < std::ssize(node.inputs); ++input) {
        if (!copied.contains({i, input})) WriteEdge(node.inputs[input].node, i, "");
      }
      for (const DrawnTensor& result : node.results) WriteEdge(result.node, i, "style=dashed");
      for (const int control : node.controls) WriteEdge(control, i, "style=dotted, color=gray75");
    }
  }

  const Drawing& drawing_;
  std::vector<std::vector<const Finding*>> findings_;  // By node; errors first.
  std::string text_;
  int clusters_ = 0;
};

}  // namespace

std::string DrawingDot(const Drawing& drawing) { return DotWriter(drawing).Write(); }

}  // namespace thaw::impl
