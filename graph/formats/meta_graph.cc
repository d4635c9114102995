#include "graph/formats/meta_graph.h"

#include <algorithm>
#include <set>

#include "core/io/tensor_proto.h"
#include "graph/formats/graph_def.h"
#include "graph/formats/tf2_variables.h"
#include "graph/formats/trainable.h"

namespace thaw::impl {
namespace {

using SignatureTensors = std::map<std::string, SignatureTensor>;
using TagSet = std::set<std::string>;

// TensorFlow 2 records its init op as a signature, which is not one to call.
constexpr std::string_view kInitSignature = "__saved_model_init_op";
constexpr std::string_view kTrainSignature = "__saved_model_train_op";

std::string ComponentName(const proto::TensorInfo::CompositeTensor& composite, int index) {
  using TypeSpec = proto::TensorInfo::CompositeTensor::TypeSpec;
  constexpr std::string_view kSparseParts[] = {"indices", "values", "dense_shape"};
  const TypeSpec::Class type = composite.type_spec().type_spec_class();
  if (type == TypeSpec::SPARSE_TENSOR_SPEC && index < 3) return Cat(kSparseParts[index]);
  if (type != TypeSpec::RAGGED_TENSOR_SPEC) return Cat(index);
  return index == 0 ? "values" : Cat("row_splits_", index - 1);
}

void AddSignatureTensor(const std::string& key, const proto::TensorInfo& info,
                        SignatureTensors& tensors) {
  constexpr size_t kLongestCompositeKey = 1024;  // Each component has a copy of it.
  const DType dtype = DTypeFromNumber(info.dtype());
  const PartialShape shape =
      info.has_tensor_shape() ? PartialShapeFromProto(info.tensor_shape()).value_or(PartialShape())
                              : PartialShape();
  if (info.has_coo_sparse()) {
    const proto::TensorInfo::CooSparse& sparse = info.coo_sparse();
    const int64_t rank = shape.rank();
    tensors[key + "/indices"] = {sparse.indices_tensor_name(), DType::kInt64, {kUnknown, rank}};
    tensors[key + "/values"] = {sparse.values_tensor_name(), dtype, {kUnknown}};
    tensors[key + "/dense_shape"] = {sparse.dense_shape_tensor_name(), DType::kInt64, {rank}};
  } else if (info.has_composite_tensor() && key.size() <= kLongestCompositeKey) {
    const auto& composite = info.composite_tensor();
    for (int i = 0; i < composite.components_size(); ++i) {
      AddSignatureTensor(Cat(key, "/", ComponentName(composite, i)), composite.components(i),
                         tensors);
    }
  } else {
    tensors[key] = {info.name(), dtype, shape};
  }
}

Signature ImportSignature(const proto::SignatureDef& message) {
  Signature signature{.method = message.method_name()};
  for (const auto& input : message.inputs()) {
    AddSignatureTensor(input.key(), input.value(), signature.inputs);
  }
  for (const auto& output : message.outputs()) {
    AddSignatureTensor(output.key(), output.value(), signature.outputs);
  }
  return signature;
}

const proto::CollectionDef& Collection(const proto::MetaGraphDef& message, std::string_view key) {
  for (const auto& entry : message.collection_def()) {
    if (entry.key() == key) return entry.value();
  }
  return proto::CollectionDef::default_instance();
}

// The last place to look makes up for an export that forgot to name an init op.
std::vector<std::string> InitOps(const proto::MetaGraphDef& message) {
  for (const auto& entry : message.signature_def()) {
    if (entry.key() == kInitSignature && !entry.value().outputs().empty()) {
      return {entry.value().outputs(0).value().name()};
    }
  }
  for (const char* key : {"saved_model_main_op", "legacy_init_op", "table_initializer"}) {
    const auto& names = Collection(message, key).node_list().value();
    if (!names.empty()) return {names.begin(), names.end()};
  }
  return {};
}

std::vector<Asset> Assets(const proto::MetaGraphDef& message) {
  std::vector<Asset> assets;
  const auto add = [&](const proto::AssetFileDef& asset) {
    assets.push_back({asset.tensor_info().name(), Cat("assets/", asset.filename())});
  };
  std::ranges::for_each(message.asset_file_def(), add);
  if (!assets.empty()) return assets;  // Some versions wrote both forms.
  for (const auto& any : Collection(message, "saved_model_assets").any_list().value()) {
    if (proto::AssetFileDef asset; asset.ParseFromString(any.value())) add(asset);
  }
  return assets;
}

StatusOr<const proto::MetaGraphDef*> PickMetaGraph(
    const proto::SavedModel& message, const std::optional<std::vector<std::string>>& tags) {
  THAW_REQUIRE(!message.meta_graphs().empty(), "the SavedModel holds no graph");
  if (!tags && message.meta_graphs_size() == 1) return &message.meta_graphs(0);
  const TagSet wanted = tags ? TagSet(tags->begin(), tags->end()) : TagSet{"serve"};
  std::vector<TagSet> present;
  for (const proto::MetaGraphDef& graph : message.meta_graphs()) {
    const auto& own = graph.meta_info_def().tags();
    if (present.emplace_back(own.begin(), own.end()) == wanted) return &graph;
  }
  return NotFound("no graph of the SavedModel has the tags ", wanted, "; choose from ",
                  Join(present, ", "));
}

}  // namespace

StatusOr<Model> ImportMetaGraph(const proto::MetaGraphDef& message, AttrReader& reader) {
  const proto::MetaGraphDef::MetaInfoDef& info = message.meta_info_def();
  Model model{.tensorflow_version = info.tensorflow_version(),
              .tags = {info.tags().begin(), info.tags().end()}};
  THAW_ASSIGN_OR_RETURN(model.graph, ImportGraphDef(message.graph_def(), reader));
  for (const auto& entry : message.signature_def()) {
    if (entry.key() == kInitSignature || entry.key() == kTrainSignature) continue;
    model.signatures[entry.key()] = ImportSignature(entry.value());
  }
  if (const proto::SaverDef& saver = message.saver_def(); !saver.restore_op_name().empty()) {
    model.saver = {saver.filename_tensor_name(), saver.restore_op_name(), saver.save_tensor_name()};
  }
  if (message.has_object_graph_def()) {
    IdentifyTf2Variables(model.graph);
    model.trainable = TrainableObjects(message.object_graph_def(), model.graph);
  } else if (const auto& listed = Collection(message, "trainable_variables");
             listed.kind_case() != proto::CollectionDef::KIND_NOT_SET) {
    model.trainable = TrainableInCollection(listed);
  }
  for (const std::string& name : Collection(message, "update_ops").node_list().value()) {
    model.update_ops.emplace_back(TensorName::Parse(name).node);
  }
  return model;
}

StatusOr<Model> ImportSavedModel(const proto::SavedModel& message,
                                 const std::optional<std::vector<std::string>>& tags,
                                 AttrReader& reader) {
  THAW_ASSIGN_OR_RETURN(const proto::MetaGraphDef* graph, PickMetaGraph(message, tags));
  THAW_ASSIGN_OR_RETURN(Model model, ImportMetaGraph(*graph, reader));
  model.assets = Assets(*graph);
  for (const std::string& name : InitOps(*graph)) {
    model.init_ops.emplace_back(TensorName::Parse(name).node);
  }
  return model;
}

}  // namespace thaw::impl
