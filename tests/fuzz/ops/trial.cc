#include "tests/fuzz/ops/trial.h"

#include <set>

#include "api/internal/extensions.h"
#include "api/internal/open.h"
#include "core/variable.h"
#include "graph/evaluate.h"
#include "runtime/shape_check.h"

namespace thaw::impl::fuzz {
namespace {

using Tensors = std::vector<Tensor>;

bool IsConstant(const Way& way, size_t value) { return (way.constants >> (value % 32) & 1) != 0; }

// As in TensorFlow, their shape functions take the graph's word for the shape of a result.
bool TrustsDeclaredShape(const Step& step) {
  const std::string& op = step.call.op->name;
  return op == "PlaceholderWithDefault" || op == "TensorListPopBack" || op == "TensorListGetItem";
}

Status CheckWritten(const Tensors& results) {
  const std::string unwritten(4, static_cast<char>(kUnwrittenByte));
  for (const Tensor& result : results) {
    if (kPlain.contains(result.dtype()) &&
        std::string_view(result.data<char>(), result.bytes()).find(unwritten) !=
            std::string::npos) {
      return Internal("nothing wrote to a part of the result ", result);
    }
  }
  return OkStatus();
}

// Stands in for the executor.
class DirectRun {
 public:
  explicit DirectRun(const Way& way) : way_(way) {
    if (!way.folder.empty()) state_.files().Allow(way.folder);
  }

  Status Run(const Step& step) {
    static const auto kRegistry = *BuiltinRegistry();
    static const std::array kHosts = {MakeCpuDevice(1), MakeCpuDevice(3)};
    Device& host = *kHosts[way_.threads > 1 ? 1 : 0];
    const OpCall& call = step.call;
    const KernelLookup lookup = kRegistry->FindKernel(call.op->name, kCpu, call.attrs);
    THAW_REQUIRE(lookup.kernel != nullptr && lookup.kernel->factory, "there is no kernel");

    Tensors inputs;
    std::vector<const Tensor*> constants;
    std::vector<Operand> operands;
    for (size_t arg = 0; arg < step.arguments.size(); ++arg) {
      for (const Input& input : step.arguments[arg]) {
        const bool is_constant = input.value.has_value() && IsConstant(way_, values_++);
        constants.push_back(is_constant ? &input.value : nullptr);
        operands.push_back({static_cast<int32_t>(inputs.size()), /*is_last_use=*/true});
        THAW_ASSIGN_OR_RETURN(inputs.emplace_back(), Read(input, call.op->inputs[arg].is_ref));
        if (!is_constant && input.value.has_value()) inputs.back() = input.value.Clone();
      }
    }
    THAW_RETURN_IF_ERROR(CheckStringsAreNotHandles(call, [&](int i) { return inputs[i].dtype(); }));

    Tensors& outputs = outputs_.emplace_back(call.output_types.size());
    KernelContext context(call, host, state_, inputs.data(), operands, outputs.data());
    const ShapeCheck check(context);
    const std::unique_ptr<Kernel> kernel = lookup.kernel->Create(call);
    PrepareContext preparation(call, host, state_, std::move(constants));
    THAW_RETURN_IF_ERROR(kernel->Prepare(preparation));
    THAW_RETURN_IF_ERROR(kernel->Run(context));
    if (!std::ranges::all_of(outputs, &Tensor::has_value)) return Internal("an output is not set");
    if (!TrustsDeclaredShape(step)) THAW_RETURN_IF_ERROR(check.Verify(outputs));
    return CheckWritten(outputs);
  }

 private:
  StatusOr<Tensor> Read(const Input& input, bool as_reference) const {
    if (input.value.has_value()) return input.value;
    const Tensor& output = outputs_[input.step][input.port];
    Variable* variable = output.dtype() == DType::kRef ? ObjectOf<Variable>(output) : nullptr;
    if (variable == nullptr || as_reference) return output;
    return variable->Read();
  }

  const Way& way_;
  SessionState state_;
  std::vector<Tensors> outputs_;
  size_t values_ = 0;
};

Status RunDirectly(const Program& program, const Way& way) {
  DirectRun run(way);
  for (const Step& step : program) {
    const Status status = Catching([&] { return run.Run(step); });
    if (!status.ok()) return WithContext(status, Cat("op ", step.call.op->name));
  }
  return OkStatus();
}

// The program as a model, and what to ask of it.
struct Job {
  Job(const Program& program, const Way& way) {
    std::set<int> read_steps;
    std::string last_stateful;
    for (int i = 0; i < std::ssize(program); ++i) {
      const auto& [call, arguments] = program[i];
      NodeDef node{.name = Cat("step", i), .op = call.op->name};
      node.attrs = call.attrs;
      for (const std::vector<Input>& inputs : arguments) {
        for (const Input& input : inputs) {
          if (!input.value.has_value()) read_steps.insert(input.step);
          node.inputs.push_back(input.value.has_value() ? AddValue(input.value, way)
                                                        : Cat("step", input.step, ":", input.port));
        }
      }
      if (call.op->Is(kStateful)) {
        if (!last_stateful.empty()) node.inputs.push_back("^" + last_stateful);
        last_stateful = node.name;
      }
      model.graph.nodes.push_back(std::move(node));
    }
    // Only the ends, as what is fetched cannot be fused with the node that reads it.
    for (int i = 0; i < std::ssize(program); ++i) {
      if (!read_steps.contains(i)) AskFor(Cat("step", i), program[i].call.output_types);
    }
  }

  void AskFor(const std::string& node, const std::vector<DType>& dtypes) {
    const size_t fetches = request.fetches.size();
    for (size_t port = 0; port < dtypes.size(); ++port) {
      if (kHandles.contains(dtypes[port])) continue;
      request.fetches.push_back(Cat(node, ":", port));
      if (port == 0 && kFloats.contains(dtypes[port]))
        float_results.push_back(request.fetches.back());
    }
    if (request.fetches.size() == fetches) request.targets.push_back(node);
  }

  std::string AddValue(const Tensor& value, const Way& way) {
    NodeDef& node = model.graph.nodes.emplace_back();
    node.name = Cat("value", values);
    node.attrs.Set("dtype", Attr::Of(value.dtype()));
    if (IsConstant(way, values++) || kHandles.contains(value.dtype())) {
      node.op = "Const";
      node.attrs.Set("value", Attr::Of(value));
    } else {
      node.op = "Placeholder";
      // Passes act on what they know of shapes.
      if (IsConstant(way, values + 16))
        node.attrs.Set("shape", Attr::Of<PartialShape>(value.shape()));
      request.feeds.push_back(node.name);
      feeds.push_back(value);
    }
    if (kFloats.contains(value.dtype())) float_values.push_back(node.name);
    return node.name;
  }

  Model model;
  Request request;
  Tensors feeds;
  size_t values = 0;
  std::vector<std::string> float_values;
  std::vector<std::string> float_results;
};

Status RunInSession(const Program& program, const Way& way) {
  Job job(program, way);
  const auto model = std::make_shared<SharedModel>(std::make_shared<Model>(std::move(job.model)));
  if (way.with_gradients && !job.float_results.empty() && !job.float_values.empty()) {
    THAW_ASSIGN_OR_RETURN(const std::vector<std::string> gradients,
                          AddDenseGradients(*model, job.float_results, job.float_values));
    std::ranges::copy_if(gradients, std::back_inserter(job.request.fetches),
                         [](const std::string& name) { return !name.empty(); });
  }
  SessionOptions options{
      .threads = way.threads,
      .gpus = way.on_gpu ? "sim:1,memory=2MiB" : "none",
      .optimize = way.optimize,
      .check_shapes = !way.optimize && std::ranges::none_of(program, TrustsDeclaredShape)};
  if (!way.folder.empty()) options.allowed_paths = {way.folder};
  THAW_ASSIGN_OR_RETURN(const auto session, OpenSession(model, std::move(options)));
  if (way.watcher != nullptr) session->Watch(way.watcher);
  THAW_ASSIGN_OR_RETURN(const Tensors results, session->Run(job.request, job.feeds));
  return CheckWritten(results);
}

}  // namespace

Status Try(const Program& program, const Way& way) {
  if (program.empty()) return OkStatus();
  return way.in_session ? RunInSession(program, way) : RunDirectly(program, way);
}

}  // namespace thaw::impl::fuzz
