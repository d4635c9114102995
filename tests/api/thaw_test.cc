// Uses the public header and the shared library, as a user's program does.
#include "thaw/thaw.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <fstream>
#include <future>
#include <sstream>
#include <thread>

namespace thaw {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Property;
using ::testing::Throws;
using ::testing::ThrowsMessage;

// y = -x, and a variable v that starts at 5 and that `keep` sets to x.
constexpr char kMetaGraph[] = R"(
  graph_def {
    node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_INT32 } } }
    node { name: "y" op: "Neg" input: "x" attr { key: "T" value { type: DT_INT32 } } }
    node { name: "text" op: "Placeholder" attr { key: "dtype" value { type: DT_STRING } } }
    node { name: "v" op: "VariableV2" attr { key: "dtype" value { type: DT_INT32 } }
           attr { key: "shape" value { shape {} } } }
    node { name: "five" op: "Const" attr { key: "dtype" value { type: DT_INT32 } }
           attr { key: "value" value { tensor { dtype: DT_INT32 tensor_shape {} int_val: 5 } } } }
    node { name: "v/Assign" op: "Assign" input: "v" input: "five"
           attr { key: "T" value { type: DT_INT32 } } }
    node { name: "keep" op: "Assign" input: "v" input: "x"
           attr { key: "T" value { type: DT_INT32 } } }
    versions { producer: 2129 }
  }
  signature_def {
    key: "negate"
    value {
      inputs { key: "in" value { name: "x:0" dtype: DT_INT32 tensor_shape { dim { size: -1 } } } }
      outputs { key: "out"
                value { name: "y:0" dtype: DT_INT32 tensor_shape { unknown_rank: true } } }
    }
  })";

auto Refuses(ErrorCode code) { return Throws<Error>(Property(&Error::code, code)); }

TEST(TensorTest, HoldsItsValues) {
  const Tensor matrix({2, 1}, std::vector<float>{1, 2});
  EXPECT_EQ(matrix.dtype(), DType::kFloat32);
  EXPECT_THAT(matrix.shape(), ElementsAre(2, 1));
  EXPECT_THAT(matrix.ToVector<float>(), ElementsAre(1, 2));
  EXPECT_THAT(Tensor({2}, std::vector{true, false}).ToVector<bool>(), ElementsAre(true, false));
  EXPECT_EQ(Tensor({0, 3}, std::vector<double>()).size(), 0);
}

TEST(TensorTest, RefusesWhatDoesNotFit) {
  const int32_t values[2] = {};
  const char* misaligned = reinterpret_cast<const char*>(values) + 1;
  const auto invalid = Refuses(ErrorCode::kInvalidArgument);
  EXPECT_THAT([] { return Tensor({3}, std::vector{1, 2}); }, invalid);
  EXPECT_THAT([] { return Tensor({-1, -1}, std::vector{1}); }, invalid);
  EXPECT_THAT([] { return Tensor({}, std::vector{1}).data<float>(); }, invalid);
  EXPECT_THAT([] { return Tensor::Borrow(DType::kInt32, {1}, nullptr, 1); }, invalid);
  EXPECT_THAT([&] { return Tensor::Borrow(DType::kOther, {2}, values, 2); }, invalid);
  EXPECT_THAT([&] { return Tensor::Borrow(DType::kInt32, {1}, misaligned, 1); }, invalid);
}

TEST(GraphTest, RefusesAMissingFile) {
  EXPECT_THAT([] { return Graph::Load("/no/such/model.pb"); }, Refuses(ErrorCode::kNotFound));
}

TEST(SessionTest, RunsAndConvertsFeeds) {
  Session session(Graph::FromBytes(kMetaGraph),
                  SessionOptions().set_threads(1).set_optimize(false));
  const auto results =
      session.Run({"y:0", "text"}, {{"x", Tensor({2}, std::vector<int64_t>{1, -2})},
                                    {"text:0", Tensor({}, std::vector<std::string>{"hi"})}});
  EXPECT_THAT(results.at(0).ToVector<int32_t>(), ElementsAre(-1, 2));
  EXPECT_THAT(results.at(1).ToVector<std::string>(), ElementsAre("hi"));
  EXPECT_EQ(session.Placement().at("y"), "CPU:0");
  const Feeds fraction = {{"x", Tensor({}, std::vector{0.5})}};
  EXPECT_THAT([&] { session.Run({"y"}, fraction); },
              ThrowsMessage<Error>(HasSubstr("whole number")));
}

TEST(SessionTest, RunsASignature) {
  const Graph graph = Graph::FromBytes(kMetaGraph);
  const Signature signature = graph.signatures().at("negate");
  EXPECT_EQ(signature.inputs.at("in").dtype, DType::kInt32);
  EXPECT_EQ(signature.inputs.at("in").shape, Shape{-1});
  EXPECT_FALSE(signature.outputs.at("out").shape.has_value());
  Session session(graph);
  const auto outputs = session.RunSignature("negate", {{"in", Tensor({1}, std::vector{3})}});
  EXPECT_THAT(outputs.at("out").ToVector<int>(), ElementsAre(-3));
  EXPECT_THAT([&] { session.RunSignature("other"); }, Refuses(ErrorCode::kNotFound));
}

TEST(SessionTest, KeepsNoBorrowedMemory) {
  Session session(Graph::FromBytes(kMetaGraph));
  EXPECT_THAT([&] { session.Run({"v"}); }, Refuses(ErrorCode::kFailedPrecondition));
  session.Initialize();
  EXPECT_EQ(*session.Run({"v"})[0].data<int>(), 5);
  int value = 7;
  session.Run({}, {{"x", Tensor::Borrow(DType::kInt32, {}, &value, 1)}}, {"keep"});
  value = 0;
  EXPECT_EQ(*session.Run({"v"})[0].data<int>(), 7);
}

TEST(SessionTest, RestoresWithRules) {
  Session session(Graph::FromBytes(kMetaGraph));
  session.Initialize();
  const std::string prefix = ::testing::TempDir() + "thaw_rules_test/model";
  session.Save(prefix);
  const int value = 7;
  session.Run({}, {{"x", Tensor::Borrow(DType::kInt32, {}, &value, 1)}}, {"keep"});
  EXPECT_THAT(session.Restore(prefix, {"skip v"}), ElementsAre());
  EXPECT_EQ(*session.Run({"v"})[0].data<int>(), 7);
  session.Restore(prefix, {});
  EXPECT_EQ(*session.Run({"v"})[0].data<int>(), 5);
  EXPECT_THAT([&] { session.Restore(prefix, {"skip w"}); }, Refuses(ErrorCode::kNotFound));
}

TEST(SessionTest, RestoresFromBytes) {
  const Graph graph = Graph::FromBytes(kMetaGraph);
  Session first(graph);
  first.Initialize();
  const std::string prefix = ::testing::TempDir() + "thaw_bytes_test/model";
  first.Save(prefix);
  std::vector<std::string> files;
  for (const char* suffix : {".index", ".data-00000-of-00001"}) {
    std::ostringstream bytes;
    bytes << std::ifstream(prefix + suffix, std::ios::binary).rdbuf();
    files.push_back(bytes.str());
  }
  Session second(graph);
  second.RestoreFromBytes(files);
  EXPECT_EQ(*second.Run({"v"})[0].data<int>(), 5);
}

TEST(SessionTest, GradientIsVisibleToAnOpenSession) {
  Graph graph = Graph::FromBytes(R"pb(
    node {
      name: "x"
      op: "Placeholder"
      attr {
        key: "dtype"
        value { type: DT_FLOAT }
      }
    }
    node {
      name: "y"
      op: "Square"
      input: "x"
      attr {
        key: "T"
        value { type: DT_FLOAT }
      }
    }
  )pb");
  Session session(graph);
  EXPECT_EQ(graph.Gradients({"x"}, {"y"})[0], std::nullopt);
  const std::string dx = *graph.Gradients({"y"}, {"x"})[0];
  EXPECT_EQ(*session.Run({dx}, {{"x", Tensor({}, std::vector<float>{3})}})[0].data<float>(), 6);
}

TEST(SessionTest, OptionsAreValues) {
  const SessionOptions good;
  SessionOptions bad = good;
  bad.set_threads(-1);
  const Graph graph = Graph::FromBytes(kMetaGraph);
  EXPECT_THAT([&] { return Session(graph, bad); }, Refuses(ErrorCode::kInvalidArgument));
  EXPECT_NO_THROW(Session(graph, good));
  EXPECT_THAT([&] { bad.set_gpus("all"); }, Refuses(ErrorCode::kInvalidArgument));
}

// It goes round for as long as `go` is true.
constexpr char kLoop[] = R"(
  node { name: "go" op: "Placeholder" attr { key: "dtype" value { type: DT_BOOL } } }
  node { name: "enter" op: "Enter" input: "go" attr { key: "T" value { type: DT_BOOL } }
         attr { key: "frame_name" value { s: "loop" } } }
  node { name: "head" op: "Merge" input: ["enter", "next"] attr { key: "N" value { i: 2 } }
         attr { key: "T" value { type: DT_BOOL } } }
  node { name: "fork" op: "Switch" input: ["head", "head"]
         attr { key: "T" value { type: DT_BOOL } } }
  node { name: "next" op: "NextIteration" input: "fork:1" attr { key: "T" value { type: DT_BOOL } } }
  node { name: "end" op: "Exit" input: "fork" attr { key: "T" value { type: DT_BOOL } } })";

bool RunLoop(Session& session, bool go) {
  return *session.Run({"end"}, {{"go", Tensor({}, std::vector{go})}})[0].data<bool>();
}

TEST(SessionTest, ATimeoutEndsALoop) {
  using std::chrono::milliseconds;
  Session session(Graph::FromBytes(kLoop), SessionOptions().set_timeout(milliseconds(100)));
  EXPECT_THAT([&] { RunLoop(session, true); }, Refuses(ErrorCode::kDeadlineExceeded));
  EXPECT_FALSE(RunLoop(session, false));
  EXPECT_THAT([] { SessionOptions().set_timeout(milliseconds(0)); },
              Refuses(ErrorCode::kInvalidArgument));
}

TEST(SessionTest, AnotherThreadCancelsALoop) {
  Session session(Graph::FromBytes(kLoop));
  const auto looping = std::async(std::launch::async, [&] { RunLoop(session, true); }).share();
  while (looping.wait_for(std::chrono::milliseconds(10)) != std::future_status::ready)
    session.Cancel();
  EXPECT_THAT([&] { looping.get(); }, Refuses(ErrorCode::kCancelled));
  EXPECT_FALSE(RunLoop(session, false));
}

TEST(SessionTest, RunsOnSeveralThreadsAtOnce) {
  Session session(Graph::FromBytes(kMetaGraph));
  std::atomic<int> right = 0;
  std::vector<std::thread> threads(4);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      for (int i = 0; i < 500; ++i) {
        if (*session.Run({"y"}, {{"x", Tensor({}, std::vector{i})}})[0].data<int>() == -i) ++right;
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(right, 2000);
}

}  // namespace
}  // namespace thaw
