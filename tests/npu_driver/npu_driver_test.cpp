#include <catch2/catch.hpp>

#include <optional>
#include <thread>

#include "npu_driver/submits.h"
#include "npu_driver/turnstile.h"
#include "npu_driver/unchain.h"
#include "npu_sim/address_space.h"
#include "support/surroundings.h"

namespace outcrop::test {
namespace {

using namespace npu_driver;  // NOLINT(google-build-using-namespace)

constexpr uint16_t kAddress = 0x4020;
constexpr uint16_t kWidth = 0x4030;

// Each list of words becomes a node with one task.
NpuProgram program_of(const std::vector<std::vector<Command>>& tasks) {
  NpuProgram program;
  program.npu = find_npu_hardware("RKNPU v2");
  for (const std::vector<Command>& words : tasks) {
    program.nodes.emplace_back().alone.fill({static_cast<uint32_t>(program.tasks.size()), 1});
    TaskRecord& task = program.tasks.emplace_back();
    task.enable_mask = npu_block::kPipeline;
    task.word_count = words.size();
    task.byte_position = program.words.size() * kCommandSize;
    program.words.insert(program.words.end(), words.begin(), words.end());
    program.words.insert(program.words.end(), kTrailerWords, kNextAddressCommand);
  }
  return program;
}

}  // namespace

TEST_CASE("an unchained task writes what it inherited from the last task but one") {
  NpuProgram chained = program_of({{register_command(kAddress, 0), register_command(kWidth, 1)},
                                   {register_command(kWidth, 2)},
                                   {register_command(kWidth, 3)}});
  chained.sites = {{0, 5, 64}};
  const NpuProgram program = unchain(chained).value();
  REQUIRE(program.tasks[1].word_count == 1);
  REQUIRE(program.tasks[2].word_count == 2);
  const size_t last = program.tasks[2].byte_position / kCommandSize;
  CHECK(uint32_t{program.words[last].value} == 3);
  CHECK(program.words[last + 1].address == kAddress);
  CHECK_FALSE(program.words[last + 2].is_like(kNextAddressCommand));
  REQUIRE(program.sites.size() == 2);
  CHECK(program.sites[1].word == last + 1);
  CHECK(program.sites[1].offset == 64);
}

TEST_CASE("what unchained tasks inherit counts towards the limit of memory") {
  std::vector<std::vector<Command>> tasks(1000);
  tasks[0] = tasks[1] = {register_command(kAddress, 0), register_command(kWidth, 1)};
  NpuProgram chained = program_of(tasks);
  const ScopedVariable limit("RKNN_MAX_MEMORY", "1");
  CHECK(unchain(chained).is_ok());
  chained.sites.resize(100, {0, 5, 0});
  CHECK(unchain(chained).status().code() == RKNN_ERR_MODEL_INVALID);

  for (uint16_t address = 0x4200; address < 0x4300; address += sizeof(uint32_t)) {
    tasks[0].push_back(register_command(address, 0));
  }
  CHECK(unchain(program_of(tasks)).status().code() == RKNN_ERR_MODEL_INVALID);
}

TEST_CASE("a job ends at a table, at a port and at its limit") {
  NpuProgram program = program_of({{}, {}, {}, {}, {}, {}, {}});
  program.nodes[1].loads_table = true;
  program.nodes[3].follows_port = true;
  Graph graph;
  graph.nodes.resize(program.nodes.size());
  std::vector<size_t> last_nodes;
  for (const Submit& submit : group_nodes(program, graph, {0, 7, {}, {}}, {1, 3})) {
    last_nodes.push_back(submit.last_node);
  }
  CHECK(last_nodes == std::vector<size_t>{0, 1, 2, 5, 6});
}

TEST_CASE("when a core comes free, the more urgent job gets it") {
  constexpr std::chrono::minutes kPatience{1};
  Turnstile turnstile;
  std::optional<Turnstile::Pass> running(std::in_place, turnstile, Priority::kLow, 1, kPatience);
  std::vector<Priority> order;
  std::vector<std::thread> threads;
  for (const Priority priority : {Priority::kLow, Priority::kMedium, Priority::kHigh}) {
    threads.emplace_back([&, priority] {
      const Turnstile::Pass pass(turnstile, priority, 1, kPatience);
      order.push_back(priority);
    });
    while (priority != Priority::kHigh &&
           turnstile.waiting_jobs() < static_cast<int>(threads.size())) {
      std::this_thread::yield();
    }
  }
  threads[2].join();
  running.reset();
  threads[0].join();
  threads[1].join();
  CHECK(order == std::vector{Priority::kHigh, Priority::kMedium, Priority::kLow});
}

TEST_CASE("an address space faults behind a block, and gives a freed place out again") {
  constexpr int64_t kPage = 4096;
  std::vector<uint8_t> bytes(kPage);
  const auto block = std::make_shared<npu_sim::Block>(bytes.data(), kPage);
  npu_sim::AddressSpace space(4 * kPage);
  const uint32_t first = space.map(block).value_or(1);
  const uint32_t second = space.map(block).value_or(1);
  CHECK_FALSE(space.map(block));
  CHECK(space.read(second, kPage).is_ok());
  CHECK_FALSE(space.read(second + 1, kPage).is_ok());
  space.unmap(first);
  CHECK_FALSE(space.read(first, 1).is_ok());
  CHECK(space.map(block) == first);
}

}  // namespace outcrop::test
