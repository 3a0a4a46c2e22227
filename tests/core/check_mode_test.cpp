#include <sys/wait.h>

#include "core/outside_memory.h"
#include "support/zero_copy.h"

namespace outcrop::test {
namespace {

// Runs a program that makes its mistake at least twice, in each mode. It returns its last code.
void check_finding(const std::string& cause, const std::function<int()>& program) {
  for (const std::string mode : {"0", "1", "fatal"}) {
    const ScopedVariable check("RKNN_CHECK", mode);
    std::vector<std::string> lines;
    int code = 0;
    {
      LogCapture log;
      code = program();
      lines = log.take_lines();
    }
    CAPTURE(mode, cause, lines);
    CHECK(code == (mode == "fatal" ? RKNN_ERR_FAIL : RKNN_SUCC));
    CHECK((mode == "fatal" ? !lines.empty() : lines.size() == (mode == "1" ? 1 : 0)));
    for (const std::string& line : lines) {
      CHECK_THAT(line, Catch::Contains("RKNN_CHECK: ") && Catch::Contains(cause));
    }
  }
}

template <typename Call>
int twice(Call call) {
  call();
  return call();
}

void sync(rknn_tensor_mem* memory, rknn_mem_sync_mode mode) {
  REQUIRE(rknn_mem_sync(0, memory, mode) == RKNN_SUCC);
}

constexpr uint32_t kNoFlushes =
    RKNN_FLAG_DISABLE_FLUSH_INPUT_MEM_CACHE | RKNN_FLAG_DISABLE_FLUSH_OUTPUT_MEM_CACHE;

}  // namespace

TEST_CASE("an input that is written but not synced is found") {
  const bool is_imported = GENERATE(false, true);
  check_finding("RKNN_MEMORY_SYNC_TO_DEVICE", [&] {
    const Client client(echo_model(), is_imported ? 0 : RKNN_FLAG_DISABLE_FLUSH_INPUT_MEM_CACHE);
    const UniqueFd fd = make_memfd(4);
    const Memory input(client, is_imported
                                   ? rknn_create_mem_from_fd(client, fd.get(), nullptr, 4, 0)
                                   : rknn_create_mem(client, 4));
    bind(client, input, client.attr(RKNN_QUERY_INPUT_ATTR));
    sync(input, RKNN_MEMORY_SYNC_TO_DEVICE);
    return twice([&] {
      ++input.data()[3];
      return rknn_run(client, nullptr);
    });
  });
}

TEST_CASE("a result that is not synced is found at the next run, or when its memory goes") {
  const bool runs_again = GENERATE(false, true);
  check_finding("RKNN_MEMORY_SYNC_FROM_DEVICE", [&] {
    const Client client(echo_model(), RKNN_FLAG_DISABLE_FLUSH_OUTPUT_MEM_CACHE);
    rknn_tensor_mem* output = rknn_create_mem(client, 4);
    bind(client, output, client.attr(RKNN_QUERY_OUTPUT_ATTR));
    run(client);
    if (!runs_again) {
      return rknn_destroy_mem(client, output);
    }
    const int code = twice([&] { return rknn_run(client, nullptr); });
    sync(output, RKNN_MEMORY_SYNC_FROM_DEVICE);
    rknn_destroy_mem(client, output);
    return code;
  });
}

TEST_CASE("correct programs pass the fatal mode in silence") {
  const ScopedVariable check("RKNN_CHECK", "fatal");
  LogCapture log;
  const auto [flags, memory_flags, syncs] = GENERATE(table<uint32_t, uint64_t, bool>({
      {0, RKNN_FLAG_MEMORY_CACHEABLE, false},
      {kNoFlushes, RKNN_FLAG_MEMORY_NON_CACHEABLE, false},
      {kNoFlushes, RKNN_FLAG_MEMORY_CACHEABLE, true},
  }));
  {
    const Client first(echo_model(), flags);
    const Client second(echo_model(), flags);
    const Memory input(first, rknn_create_mem2(first, 4, memory_flags));
    const Memory between(first, rknn_create_mem2(first, 4, memory_flags));
    const Memory same(second, rknn_create_mem_from_fd(second, between->fd, nullptr, 4, 0));
    const Memory output(second, rknn_create_mem2(second, 4, memory_flags));
    bind(first, input, first.attr(RKNN_QUERY_INPUT_ATTR));
    bind(first, between, first.attr(RKNN_QUERY_OUTPUT_ATTR));
    bind(second, same, second.attr(RKNN_QUERY_INPUT_ATTR));
    bind(second, output, second.attr(RKNN_QUERY_OUTPUT_ATTR));
    for (int8_t frame = 1; frame <= 3; ++frame) {
      input.data()[0] = frame;
      syncs ? sync(input, RKNN_MEMORY_SYNC_TO_DEVICE) : void();
      run(first);
      run(second);  // The CPU never touches what lies between.
      syncs ? sync(output, RKNN_MEMORY_SYNC_FROM_DEVICE) : void();
      CHECK(output.data()[0] == frame);
    }
  }
  CHECK(log.take_lines().empty());
}

TEST_CASE("padding is poisoned") {
  const ScopedVariable check("RKNN_CHECK", "1");
  const Client client(identity_model({{1, 2, 1, 1}, {DataType::kInt8}}));
  const Memory output(client, 16);
  bind(client, output, client.attr(RKNN_QUERY_NATIVE_OUTPUT_ATTR));
  run(client);
  CHECK(std::vector(output.data(), output.data() + 4) == std::vector<int8_t>{0, 0, 127, 127});
}

TEST_CASE("what only Outcrop accepts is found") {
  const ModelWriter picture = identity_model({{1, 3, 2, 2}, {DataType::kInt8}});
  std::vector<int16_t> data(12);
  const auto setting = [&](rknn_tensor_type type, rknn_tensor_format format) {
    return [&, type, format] {
      const Client client(picture);
      rknn_input input = input_of(data, type, format);
      return twice([&] { return rknn_inputs_set(client, 1, &input); });
    };
  };
  check_finding("NCHW", setting(RKNN_TENSOR_UINT8, RKNN_TENSOR_NCHW));
  check_finding("int16", setting(RKNN_TENSOR_INT16, RKNN_TENSOR_NHWC));
  check_finding("keep rows 16 pixels apart", [&] {
    const Client client(picture);
    const Memory memory(client, 100);
    rknn_tensor_attr attr = client.attr(RKNN_QUERY_INPUT_ATTR);
    attr.w_stride = 2;
    return twice([&] { return rknn_set_io_mem(client, memory, &attr); });
  });
  check_finding("released twice", [&] {
    const Client client(picture);
    rknn_output output{};
    rknn_outputs_get(client, 1, &output, nullptr);
    rknn_outputs_release(client, 1, &output);
    return twice([&] { return rknn_outputs_release(client, 1, &output); });
  });
}

TEST_CASE("mixing the flows and running on destroyed memory are found") {
  check_finding("keep to one flow", [] {
    const Client client(echo_model());
    const Memory input(client, 4);
    bind(client, input, client.attr(RKNN_QUERY_INPUT_ATTR));
    rknn_output output{};
    return twice([&] { return rknn_outputs_get(client, 1, &output, nullptr); });
  });
  check_finding("was destroyed", [] {
    const Client client(echo_model());
    bind(client, Memory(client, 4), client.attr(RKNN_QUERY_INPUT_ATTR));
    return twice([&] { return rknn_run(client, nullptr); });
  });
}

TEST_CASE("a run inside another's internal memory is found, and kept out of it") {
  check_finding("at the same time", [] {
    const mem::Region shared = {mem::Buffer::allocate(64, true).value(), 0, 64};
    OutsideMemory first({}, 0);
    OutsideMemory second({}, 0);
    REQUIRE((first.set_internal(shared).is_ok() && second.set_internal(shared).is_ok()));
    Checker checker(Checker::mode_from_environment().value());
    const Status status = first.lend_to(checker, [&](const mem::Region& /*lent*/) {
      return second.lend_to(checker, [](const mem::Region& lent) {
        CHECK(lent.size == 0);
        return Status::ok();
      });
    });
    if (!status.is_ok()) {
      std::fprintf(stderr, "%s\n", status.message().c_str());
    }
    return status.code();
  });
}

TEST_CASE("memory that is left at exit is reported") {
  const ScopedVariable check("RKNN_CHECK", "1");
  LogCapture log;
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    rknn_create_mem2(0, 10, RKNN_MEM_FLAG_ALLOC_NO_CONTEXT);
    rknn_create_mem2(0, 20, RKNN_MEM_FLAG_ALLOC_NO_CONTEXT);
    std::exit(0);
  }
  waitpid(child, nullptr, 0);
  const std::vector<std::string> lines = log.take_lines();
  REQUIRE(lines.size() == 1);
  CHECK_THAT(lines[0], Catch::Contains("2 rknn_tensor_mem of 30 bytes"));
}

}  // namespace outcrop::test
