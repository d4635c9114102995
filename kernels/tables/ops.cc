#include "kernels/tables/ops.h"

#include "core/op.h"
#include "kernels/state/variable_access.h"
#include "kernels/tables/table.h"
#include "kernels/tables/vocabulary.h"

namespace thaw::impl {
namespace {

// Pure, like the handle of a variable.
class TableHandle final : public Kernel {
 public:
  explicit TableHandle(bool is_mutable) : is_mutable_(is_mutable) {}

  Status Prepare(PrepareContext& context) override {
    const Attrs& attrs = context.attrs();
    LookupTable::Type type = {.key = attrs.Type("key_dtype"),
                              .value = attrs.Type("value_dtype"),
                              .is_mutable = is_mutable_};
    if (context.call().op->FindAttr("value_shape") != nullptr) {
      constexpr int64_t kMostElements = 1 << 24;  // So that no count of elements overflows.
      const PartialShape& shape = attrs.GetShape("value_shape");
      THAW_REQUIRE(shape.is_complete() && shape.dims().num_elements() <= kMostElements,
                   "a table cannot have values of shape ", shape);
      type.value_shape = shape.dims();
    }
    const std::string& shared_name = attrs.String("shared_name");
    const std::string& name = shared_name.empty() ? context.call().name : shared_name;
    auto table = context.state().FindOrCreate<LookupTable>(SharedStateKey(attrs, name), name, type);
    THAW_REQUIRE(table->type() == type, "another node shares ", table->Describe(),
                 " as a table of another kind, from ", table->type().key, " to ",
                 table->type().value);
    handle_ = Tensor::Handle(DType::kResource, std::move(table));
    return OkStatus();
  }

  Status Run(KernelContext& context) const override {
    context.SetOutput(0, handle_);
    return OkStatus();
  }

 private:
  bool is_mutable_;
  Tensor handle_;
};

StatusOr<LookupTable*> InputTable(KernelContext& context) {
  return context.object<LookupTable>(0, "a lookup table");
}

Status FindInTable(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const LookupTable* table, InputTable(context));
  THAW_ASSIGN_OR_RETURN(Tensor values, table->Find(context.input(1), context.input(2)));
  context.SetOutput(0, std::move(values));
  return OkStatus();
}

// Only a scalar default shows that the table's values are scalars.
Status FoundValuesShape(ShapeContext& context) {
  if (context.input(2).rank() == 0) context.Set(0, context.input(1));
  return OkStatus();
}

Status TableSize(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const LookupTable* table, InputTable(context));
  context.SetOutput(0, Tensor::Scalar(table->size()));
  return OkStatus();
}

Status ExportTable(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(const LookupTable* table, InputTable(context));
  THAW_RETURN_IF_ERROR(table->CheckTypes(context.output_type(0), context.output_type(1)));
  THAW_ASSIGN_OR_RETURN(auto entries, table->Export());
  context.SetOutput(0, std::move(entries.first));
  context.SetOutput(1, std::move(entries.second));
  return OkStatus();
}

Status ExportedTableShapes(ShapeContext& context) {
  context.Set(0, {kUnknown});
  return OkStatus();
}

Status ImportTable(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(LookupTable * table, InputTable(context));
  return table->Import(context.input(1), context.input(2));
}

Status InsertIntoTable(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(LookupTable * table, InputTable(context));
  return table->Insert(context.input(1), context.input(2));
}

Status RemoveFromTable(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(LookupTable * table, InputTable(context));
  return table->Remove(context.input(1));
}

Status InitializeTableFromFile(KernelContext& context) {
  THAW_ASSIGN_OR_RETURN(LookupTable * table, InputTable(context));
  const Attrs& attrs = context.attrs();
  const Tensor& filename = context.input(1);
  const std::string& delimiter = attrs.String("delimiter");
  THAW_REQUIRE(filename.rank() == 0 && !filename.scalar<std::string>().empty(),
               "filename must be one string that is not empty");
  THAW_REQUIRE(delimiter.size() == 1, "the delimiter '", delimiter, "' must be one byte");
  THAW_REQUIRE(!table->type().is_mutable, table->Describe(), " is mutable, so it takes no file");
  if (table->is_initialized()) return OkStatus();
  THAW_ASSIGN_OR_RETURN(const std::string path,
                        context.state().files().Resolve(filename.scalar<std::string>()));
  THAW_ASSIGN_OR_RETURN(const auto vocabulary, Vocabulary::Read(path, attrs.Int("vocab_size")));
  const auto column = [&](std::string_view attr, DType dtype) {
    return vocabulary.Column(attrs.Int(attr), dtype, delimiter[0], attrs.Int("offset"));
  };
  THAW_ASSIGN_OR_RETURN(const Tensor keys, column("key_index", table->type().key));
  THAW_ASSIGN_OR_RETURN(const Tensor values, column("value_index", table->type().value));
  return table->Import(keys, values);
}

// The two versions of each op differ only in the type of the handle.
void RegisterTableVersion(Registry& registry, std::string_view version, std::string_view handle) {
  const auto create = [&](std::string_view name, std::string_view attrs, bool is_mutable) {
    registry.Op(Cat(name, version, "() -> (", handle, ")"))
        .Attrs(
            "container: string = ''; shared_name: string = '';"
            "use_node_name_sharing: bool = false; key_dtype: {plain, string}")
        .Attrs(attrs)
        .Shape(UnknownShapes)
        .Gradient(NoGradient)
        .Kernel<TableHandle>(is_mutable);
  };
  create("HashTable", "value_dtype: {plain, string}", false);
  create("MutableHashTable", "value_dtype: type", true);
  create("MutableHashTableOfTensors", "value_dtype: type; value_shape: shape = []", true);

  const auto write = [&](std::string_view name, std::string_view inputs, std::string_view attrs,
                         KernelFunction kernel) {
    registry.Op(Cat(name, version, "(", handle, ", ", inputs, ") -> ()"))
        .Attrs(attrs)
        .Traits(kWritesState)
        .Shape(UnknownShapes)
        .Gradient(NoGradient)
        .Kernel(kernel);
  };
  write("InitializeTable", "keys: Tkey, values: Tval", "Tkey: type; Tval: type", ImportTable);
  write("LookupTableImport", "keys: Tin, values: Tout", "Tin: type; Tout: type", ImportTable);
  write("LookupTableInsert", "keys: Tin, values: Tout", "Tin: type; Tout: type", InsertIntoTable);
  if (!version.empty()) write("LookupTableRemove", "keys: Tin", "Tin: type", RemoveFromTable);
  write("InitializeTableFromTextFile", "filename: string",
        "key_index: int >= -2; value_index: int >= -2; vocab_size: int >= -1 = -1;"
        "delimiter: string = '\t'; offset: int = 0",
        InitializeTableFromFile);

  registry
      .Op(Cat("LookupTableFind", version, "(", handle,
              ", keys: Tin, default_value: Tout) -> (values: Tout)"))
      .Attrs("Tin: type; Tout: type")
      .Traits(kReadsState)
      .Shape(FoundValuesShape)
      .Gradient(NoGradient)
      .Kernel(FindInTable);
  registry.Op(Cat("LookupTableSize", version, "(", handle, ") -> (size: int64)"))
      .Traits(kReadsState)
      .Shape(ScalarShapes)
      .Kernel(TableSize);
  registry.Op(Cat("LookupTableExport", version, "(", handle, ") -> (keys: Tkeys, values: Tvalues)"))
      .Attrs("Tkeys: type; Tvalues: type")
      .Traits(kReadsState)
      .Shape(ExportedTableShapes)
      .Gradient(NoGradient)
      .Kernel(ExportTable);
}

}  // namespace

void RegisterTableOps(Registry& registry) {
  RegisterTableVersion(registry, "", "table_handle: ref string");
  RegisterTableVersion(registry, "V2", "table_handle: resource");
}

}  // namespace thaw::impl
