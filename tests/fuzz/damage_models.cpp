// damage_models COUNT MODEL... runs so many damaged copies of each .rknn file, on the emulator and
// on the simulator. Each must give an error or a finished run. The damage depends only on the file
// and the copy's number.
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/environment.h"
#include "fuzz/edge_values.h"
#include "fuzz/exercise.h"
#include "model/model_file.h"
#include "model/rknn/container.h"
#include "model/rknn/flatbuffer_values.h"
#include "model/rknn/tables.h"

namespace outcrop::fuzz {
namespace {

// By CPU time, which a busy machine does not stretch.
constexpr rlim_t kSecondsOfHang = 60;

using Positions = std::vector<uint32_t>;

// Where the words of each part of a file are. Most of a file is weights, which would take nearly
// all damage that was spread evenly.
Result<std::vector<Positions>> find_parts(Bytes bytes) {
  enum Part : uint8_t { kHeader, kTables, kDocuments, kTasks, kCommands, kWeights, kPartCount };
  constexpr int64_t kHeaderSize = 96;
  std::vector<Part> parts(bytes.size(), kTables);
  const auto mark = [&](Bytes range, Part part) {
    if (!range.empty()) {
      std::fill_n(&parts[range.data() - bytes.data()], range.size(), part);
    }
  };
  const Result<rknn::Container> container = rknn::open_container(bytes);
  if (container.is_ok()) {
    ASSIGN_OR_RETURN(const rknn::File file, rknn::read_tables(container.value(), nullptr, 0));
    const Bytes flatbuffer = container.value().flatbuffer;
    mark(bytes.from(flatbuffer.data() + flatbuffer.size() - bytes.data()), kWeights);
    for (const rknn::FileTensor& tensor : file.tensors) {
      mark(tensor.data, tensor.kind == file::TensorKind::TaskRegisters ? kCommands : kWeights);
    }
    mark(file.registers, kCommands);
    mark(file.task_records, kTasks);
    if (file.graph != nullptr) {
      const file::Model& model = *file::GetModel(flatbuffer.data());
      for (const flatbuffers::String* json : {model.input_formats(), model.output_formats()}) {
        mark(Bytes::of(flatbuffers::GetStringView(json)), kDocuments);
      }
      for (const file::Node* node : rknn::tables_of(file.graph->nodes())) {
        mark(rknn::bytes_of(node->attributes()), kDocuments);
      }
    }
  }
  mark(bytes.part(0, kHeaderSize), kHeader);
  std::vector<Positions> positions(kPartCount);
  for (uint32_t position = 0; position + sizeof(uint64_t) <= parts.size(); position += 2) {
    // The values of commands are the only fields that are not aligned.
    if (position % sizeof(uint32_t) == 0 || parts[position] == kCommands) {
      positions[parts[position]].push_back(position);
    }
  }
  // The tables have most of what can go wrong.
  positions.insert(positions.end(), 2, Positions(positions[kTables]));
  positions.erase(std::remove(positions.begin(), positions.end(), Positions()), positions.end());
  return positions;
}

std::vector<uint8_t> damaged_copy(Bytes file, const std::vector<Positions>& parts, int number) {
  test::Random random(number);
  const auto any_of = [&](const auto& list) -> const auto& {
    return list[random.between(0, static_cast<int64_t>(list.size()) - 1)];
  };
  std::vector<uint8_t> copy(file.data(), file.data() + file.size());
  const Positions& part = any_of(parts);
  if (random.one_in(8)) {
    copy.resize(any_of(part));
    return copy;
  }
  for (int changes = random.pick({1, 2, 4, 16}); changes > 0; --changes) {
    change_word(&copy[any_of(part)], random);
  }
  return copy;
}

struct Tally {
  int finished = 0;
  int refused = 0;
  int faults = 0;
  double longest_seconds = 0;
};

// In a process of its own, so that one fault does not hide the others. False for a fault.
bool try_copy(const std::vector<uint8_t>& copy, const char* backend, int number, Tally& tally) {
  constexpr int kRefused = 42;
  const pid_t child = fork();
  if (child == 0) {
    const rlimit limit = {kSecondsOfHang, kSecondsOfHang};
    setrlimit(RLIMIT_CPU, &limit);
    dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
    _exit(exercise_model(copy.data(), copy.size(), backend, number) == RKNN_SUCC ? 0 : kRefused);
  }
  int status = -1;
  rusage usage{};
  wait4(child, &status, 0, &usage);
  const auto seconds = [](timeval time) { return time.tv_sec + time.tv_usec / 1e6; };
  tally.longest_seconds =
      std::max(tally.longest_seconds, seconds(usage.ru_utime) + seconds(usage.ru_stime));
  const bool is_refused = WIFEXITED(status) && WEXITSTATUS(status) == kRefused;
  ++(status == 0 ? tally.finished : is_refused ? tally.refused : tally.faults);
  return status == 0 || is_refused;
}

Status try_model(const char* path, int count, Tally& tally) {
  ASSIGN_OR_RETURN(const AlignedBuffer file, read_file(path));
  ASSIGN_OR_RETURN(const std::vector<Positions> parts, find_parts(file.bytes()));
  for (int copy = 0; copy < count; ++copy) {
    // Otherwise a short run would do the same few things to every model.
    const int number = copy + static_cast<int>(file.size());
    const std::vector<uint8_t> bytes = damaged_copy(file.bytes(), parts, number);
    for (const char* backend : {"emulator", "simulator"}) {
      if (!try_copy(bytes, backend, number, tally)) {
        const std::string kept = fmt::format("{}/damaged-{}.rknn", P_tmpdir, number);
        fmt::print("{} crashes or hangs on the {} as {}\n", path, backend, kept);
        RETURN_IF_ERROR(write_file(kept, {{bytes.data(), static_cast<int64_t>(bytes.size())}}));
      }
    }
  }
  return Status::ok();
}

}  // namespace
}  // namespace outcrop::fuzz

int main(int argc, char** argv) try {
  const int count = argc > 2 ? outcrop::parse_integer(argv[1]).value_or(0) : 0;
  setenv("RKNN_THREADS", "1", 1);
  outcrop::fuzz::Tally tally;
  for (int model = 2; model < argc; ++model) {
    if (const outcrop::Status status = try_model(argv[model], count, tally); !status.is_ok()) {
      fmt::print("{}: {}\n", argv[model], status.message());
      return EXIT_FAILURE;
    }
  }
  fmt::print(
      "{} models: {} runs finished, {} refused, {} crashed or hung; the longest took {:.1f} s\n",
      argc - 2, tally.finished, tally.refused, tally.faults, tally.longest_seconds);
  // Without both kinds of result, the damage or the program would be of no use.
  return tally.faults == 0 && tally.finished > 0 && tally.refused > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const std::exception& error) {
  std::puts(error.what());
  return EXIT_FAILURE;
}
