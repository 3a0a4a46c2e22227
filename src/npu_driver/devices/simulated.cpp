#include "npu_driver/devices/simulated.h"

#include <deque>
#include <map>
#include <mutex>

#include "base/aligned_buffer.h"
#include "npu_driver/devices/rknpu_abi.h"
#include "npu_sim/core.h"

namespace outcrop::npu_driver {
namespace {

using rknpu::kDomains;

constexpr int64_t kPage = npu_sim::AddressSpace::kPageSize;

class Simulator final : public Device {
 public:
  Simulator(const NpuHardware& npu, const kernels::Kernels& kernels)
      : npu_(npu), kernels_(kernels) {
    traits_.backend = "simulator";
    traits_.driver_version = "0.0.0 (simulator)";
    traits_.domains = kDomains;
    traits_.shares_memory = false;
  }

  Result<Memory> allocate(const Allocation& allocation) override;
  UniqueFd share(const mem::DeviceMemory& /*memory*/) override { return {}; }
  Memory import(const mem::Buffer& buffer, int domain) override;
  Status run(Job& job) override;

 private:
  class MappedMemory;

  const NpuHardware& npu_;
  const kernels::Kernels& kernels_;
  std::mutex mutex_;
  std::array<npu_sim::AddressSpace, kDomains> domains_;
};

// Its bytes last as long as a job can reach them.
class OwnedBlock final : public npu_sim::Block {
 public:
  explicit OwnedBlock(AlignedBuffer bytes)
      : Block(bytes.data(), bytes.size()), bytes_(std::move(bytes)) {}

 private:
  AlignedBuffer bytes_;
};

class Simulator::MappedMemory final : public mem::DeviceMemory {
 public:
  // Null if the domain is full.
  static Memory create(Simulator& simulator, int domain, uint8_t* data,
                       const std::shared_ptr<npu_sim::Block>& block) {
    const auto memory = std::make_shared<MappedMemory>();
    const std::lock_guard lock(simulator.mutex_);
    const std::optional<uint32_t> address = simulator.domains_[domain].map(block);
    if (!address) {
      return nullptr;
    }
    memory->simulator_ = std::static_pointer_cast<Simulator>(simulator.shared_from_this());
    memory->address_ = *address;
    memory->domain_ = domain;
    memory->size_ = block->bytes().size();
    memory->data_ = data;
    return memory;
  }

  ~MappedMemory() override {
    if (simulator_) {
      const std::lock_guard lock(simulator_->mutex_);
      simulator_->domains_[domain_].unmap(address_);
    }
  }

  // An import is synced for the sake of other devices.
  bool can_sync() const override { return data_ != nullptr; }
  Status sync(mem::SyncDirection /*direction*/, int64_t /*offset*/,
              int64_t /*size*/) const override {
    return Status::ok();
  }

 private:
  std::shared_ptr<Simulator> simulator_;
};

Result<Memory> Simulator::allocate(const Allocation& allocation) {
  if (allocation.size < npu_sim::AddressSpace::kWholeSize) {
    AlignedBuffer bytes(round_up(allocation.size, kPage));
    uint8_t* data = bytes.data();
    const auto block = std::make_shared<OwnedBlock>(std::move(bytes));
    if (Memory memory = MappedMemory::create(*this, allocation.domain, data, block)) {
      return memory;
    }
  }
  return Status::error(RKNN_ERR_MALLOC_FAIL,
                       "the NPU's addresses have no room for {} bytes; destroy other contexts",
                       allocation.size);
}

// It works through the CPU's cache, so memory that a real device may write is copied with a sync.
Memory Simulator::import(const mem::Buffer& buffer, int domain) {
  if (buffer.origin() != mem::Buffer::Origin::kAllocated || buffer.is_dma_buf()) {
    return nullptr;
  }
  const auto block =
      std::make_shared<npu_sim::Block>(buffer.start(), round_up(buffer.size(), kPage));
  return MappedMemory::create(*this, domain, nullptr, block);
}

Status Simulator::run(Job& job) {
  // A copy, so that other contexts can allocate and run meanwhile.
  const npu_sim::AddressSpace memory = [&] {
    const std::lock_guard lock(mutex_);
    return domains_[job.tasks->domain()];
  }();
  const Bytes records(job.tasks->data(), job.tasks->size());
  std::deque<npu_sim::Core> cores;
  std::vector<npu_sim::Chain> chains;
  for (size_t number = 0; number < job.ranges.size(); ++number) {
    const TaskRange range = job.ranges[number];
    if (job.runs_on(number) && range.count > 0) {
      const auto first = records.element<TaskRecord>(range.first);
      const npu_sim::TaskPlace place = {static_cast<int64_t>(first.byte_position),
                                        first.word_count + kTrailerWords};
      chains.push_back({&cores.emplace_back(npu_, kernels_), place, range.count});
    }
  }
  return run_chains(memory, chains, job.finished_tasks.emplace())
      .within("the simulator cannot run a task");
}

}  // namespace

Result<std::shared_ptr<Device>> open_simulator(const SocInfo& soc,
                                               const kernels::Kernels& kernels) {
  const NpuHardware* npu = find_npu_hardware(soc.npu_design);
  if (npu == nullptr) {
    return Status::unsupported("the simulator does not know the NPU of {}; use the emulator",
                               soc.name);
  }
  using Key = std::pair<const NpuHardware*, const kernels::Kernels*>;
  static std::mutex mutex;
  // Never destroyed: programs load models from their own static destructors.
  static auto& simulators = *new std::map<Key, std::weak_ptr<Device>>;
  const std::lock_guard lock(mutex);
  std::weak_ptr<Device>& known = simulators[{npu, &kernels}];
  std::shared_ptr<Device> simulator = known.lock();
  if (!simulator) {
    known = simulator = std::make_shared<Simulator>(*npu, kernels);
  }
  return simulator;
}

}  // namespace outcrop::npu_driver
