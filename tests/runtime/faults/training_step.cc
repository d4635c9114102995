#include "tests/runtime/faults/training_step.h"

#include "api/internal/open.h"
#include "runtime/restore.h"

namespace thaw::impl {
namespace {

template <typename T>
T Must(StatusOr<T> result) {
  ThrowIfFailed(result.status());
  return *std::move(result);
}

// A matrix of small numbers that differ.
Tensor Ramp(int64_t rows, int64_t columns) {
  Tensor ramp(DType::kFloat, {rows, columns});
  for (int64_t i = 0; i < ramp.size(); ++i) ramp.data<float>()[i] = static_cast<float>(i % 7) / 8;
  return ramp;
}

class NodeList {
 public:
  explicit NodeList(GraphDef& graph) : graph_(graph) {}

  void Add(std::string name, std::string op, std::vector<std::string> inputs, Attrs attrs) {
    graph_.nodes.push_back({.name = std::move(name),
                            .op = std::move(op),
                            .inputs = std::move(inputs),
                            .attrs = std::move(attrs)});
  }
  void Op(std::string name, std::string op, std::vector<std::string> inputs,
          DType dtype = DType::kFloat, Attrs attrs = {}) {
    attrs.Set("T", Attr::Of(dtype));
    Add(std::move(name), std::move(op), std::move(inputs), std::move(attrs));
  }
  void Constant(std::string name, const Tensor& value) {
    Add(std::move(name), "Const", {},
        {{"dtype", Attr::Of(value.dtype())}, {"value", Attr::Of(value)}});
  }
  void Variable(const std::string& name, const Tensor& value, bool is_resource) {
    const Attrs dtype = {{"dtype", Attr::Of(value.dtype())}};
    Attrs attrs = dtype;
    attrs.Set("shape", Attr::Of(PartialShape(value.shape())));
    Add(name, is_resource ? "VarHandleOp" : "VariableV2", {}, attrs);
    Constant(name + "/first", value);
    if (is_resource) {
      Add(name + "/Assign", "AssignVariableOp", {name, name + "/first"}, dtype);
      Add(name + "/read", "ReadVariableOp", {name}, dtype);
    } else {
      Op(name + "/Assign", "Assign", {name, name + "/first"});
      Op(name + "/read", "Identity", {name});
    }
  }
  void Enter(const std::string& tensor, DType dtype, bool is_constant) {
    Op(tensor + "/enter", "Enter", {tensor}, dtype,
       {{"frame_name", Attr::String("loop")}, {"is_constant", Attr::Of(is_constant)}});
  }
  // Inside the loop it is NAME/fork:1, and after it NAME/last.
  void Carry(const std::string& name, const std::string& next, DType dtype) {
    Enter(name, dtype, /*is_constant=*/false);
    Op(name + "/head", "Merge", {name + "/enter", name + "/next"}, dtype, {{"N", Attr::Int(2)}});
    Op(name + "/fork", "Switch", {name + "/head", "go"}, dtype);
    Op(name + "/next", "NextIteration", {next}, dtype);
    Op(name + "/last", "Exit", {name + "/fork"}, dtype);
  }

 private:
  GraphDef& graph_;
};

void AddLoss(NodeList nodes) {
  nodes.Add("x", "Placeholder", {}, {{"dtype", Attr::Of(DType::kFloat)}});
  nodes.Add("turns", "Placeholder", {}, {{"dtype", Attr::Of(DType::kInt32)}});
  nodes.Variable("w", Ramp(3, 3), /*is_resource=*/true);
  nodes.Variable("b", Ramp(1, 3).Reshaped({3}), /*is_resource=*/false);
  nodes.Constant("i", Tensor::Scalar<int32_t>(0));
  nodes.Constant("one", Tensor::Scalar<int32_t>(1));
  for (const char* name : {"turns", "one"}) nodes.Enter(name, DType::kInt32, true);
  for (const char* name : {"w/read", "b/read"}) nodes.Enter(name, DType::kFloat, true);
  nodes.Carry("i", "i/plus_one", DType::kInt32);
  nodes.Carry("x", "h", DType::kFloat);
  nodes.Op("go", "NotEqual", {"i/head", "turns/enter"}, DType::kInt32);
  nodes.Op("i/plus_one", "AddV2", {"i/fork:1", "one/enter"}, DType::kInt32);
  nodes.Op("product", "MatMul", {"x/fork:1", "w/read/enter"});
  nodes.Op("sum", "BiasAdd", {"product", "b/read/enter"});
  nodes.Op("h", "Tanh", {"sum"});
  nodes.Op("loss", "L2Loss", {"x/last"});
}

void AddStep(NodeList nodes, const std::vector<std::string>& gradients) {
  const Attrs dtype = {{"dtype", Attr::Of(DType::kFloat)}};
  nodes.Constant("rate", Tensor::Scalar(0.01F));
  nodes.Constant("unit", Tensor::Scalar(1.0F));
  nodes.Variable("steps", Tensor::Scalar(0.0F), /*is_resource=*/true);
  nodes.Op("w/update", "ResourceApplyGradientDescent", {"w", "rate", gradients[0]});
  nodes.Op("b/update", "ApplyGradientDescent", {"b", "rate", gradients[1]});
  nodes.Add("step", "AssignAddVariableOp", {"steps", "unit", "^w/update", "^b/update"}, dtype);
  nodes.Add("count", "AssignAddVariableOp", {"steps", "unit"}, dtype);
}

}  // namespace

std::shared_ptr<SharedModel> MakeTrainingModel() {
  auto forward = std::make_shared<Model>();
  AddLoss(NodeList(forward->graph));
  auto model = std::make_shared<SharedModel>(std::move(forward));
  const auto gradients = Must(AddDenseGradients(*model, {"loss:0"}, {"w:0", "b:0"}));
  auto whole = std::make_shared<Model>(*model->latest());
  AddStep(NodeList(whole->graph), gradients);
  return std::make_shared<SharedModel>(std::move(whole));
}

std::unique_ptr<Session> OpenTrainingSession(std::shared_ptr<const SharedModel> model,
                                             SessionOptions options) {
  options.gpus = "none";
  std::unique_ptr<Session> session = Must(OpenSession(std::move(model), std::move(options)));
  ThrowIfFailed(RunInitializers(*session));
  return session;
}

Request StepRequest() { return {{"x", "turns"}, {"loss"}, {"step"}}; }
Request LossRequest() { return {{"x", "turns"}, {"loss"}}; }

std::vector<Tensor> StepFeeds(int32_t turns, int64_t rows) {
  return {Ramp(rows, 3), Tensor::Scalar(turns)};
}

std::vector<std::vector<float>> ReadWeights(Session& session) {
  std::vector<std::vector<float>> weights;
  for (const Tensor& each : Must(session.Run({.fetches = {"w/read", "b/read", "steps/read"}}))) {
    weights.emplace_back(each.values<float>().begin(), each.values<float>().end());
  }
  return weights;
}

}  // namespace thaw::impl
