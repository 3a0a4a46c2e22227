#include <fcntl.h>
#include <sys/wait.h>

#include "base/environment.h"
#include "base/mapping.h"
#include "mem/dma_buf.h"
#include "support/zero_copy.h"

namespace outcrop::test {
namespace {

template <typename Create>
void check_null(const std::string& cause, Create create) {
  check_refusal(1, cause, [&] { return create() == nullptr ? 1 : 0; });
}

}  // namespace

TEST_CASE("allocated memory has a descriptor that another process can map") {
  const Client client(echo_model());
  const uint64_t flags = GENERATE(as<uint64_t>{}, RKNN_FLAG_MEMORY_FLAGS_DEFAULT,
                                  RKNN_FLAG_MEMORY_NON_CACHEABLE, RKNN_FLAG_MEMORY_TRY_ALLOC_SRAM);
  const Memory memory(client, rknn_create_mem2(client, 5001, flags));
  CHECK(memory->size == 5001);
  CHECK(memory->flags == RKNN_TENSOR_MEMORY_FLAGS_ALLOC_INSIDE);
  // The kernel test sets this, since it knows what its kernel has.
  if (const std::string_view kind = environment_variable("EXPECTED_MEMORY"); !kind.empty()) {
    CHECK(mem::is_dma_buf(memory->fd) == (kind == "dma-buf"));
  }
  const pid_t child = fork();
  if (child == 0) {
    Mapping::create(memory->fd, 5001).value().data()[5000] = 42;
    _exit(0);
  }
  waitpid(child, nullptr, 0);
  CHECK(rknn_mem_sync(0, memory, RKNN_MEMORY_SYNC_BIDIRECTIONAL) == RKNN_SUCC);
  CHECK(memory.data()[5000] == 42);
}

TEST_CASE("memory without a context is made and destroyed through any handle") {
  rknn_tensor_mem* memory = rknn_create_mem2(0x1234, 16, RKNN_MEM_FLAG_ALLOC_NO_CONTEXT);
  REQUIRE(memory != nullptr);
  CHECK(rknn_destroy_mem(0, memory) == RKNN_SUCC);
}

TEST_CASE("memory outlives the context that made it, and goes through another") {
  const Client user(echo_model());
  const Memory memory(user, rknn_create_mem(Client(echo_model()), 4));
  bind(user, memory, user.attr(RKNN_QUERY_INPUT_ATTR));
  memory.data()[3] = 9;
  CHECK(user.run({}).back() == 9);
}

TEST_CASE("an import starts at its offset, and leaves descriptor and mapping to the caller") {
  const Client client(echo_model());
  const UniqueFd fd = make_memfd(8192);
  const Mapping mapping = Mapping::create(fd.get(), 8192).value();
  void* address = GENERATE(true, false) ? mapping.data() : nullptr;
  {
    const Memory input(client, rknn_create_mem_from_fd(client, fd.get(), address, 4, 4097));
    const Memory output(client, rknn_create_mem_from_phys(client, 0x1000, mapping.data(), 4));
    CHECK(input->fd == fd.get());
    CHECK(input->flags == RKNN_TENSOR_MEMORY_FLAGS_FROM_FD);
    CHECK(output->phys_addr == 0x1000);
    bind(client, input, client.attr(RKNN_QUERY_INPUT_ATTR));
    bind(client, output, client.attr(RKNN_QUERY_OUTPUT_ATTR));
    mapping.data()[4098] = 7;
    run(client);
  }
  CHECK(mapping.data()[1] == 7);
  CHECK(fcntl(fd.get(), F_GETFD) >= 0);
}

TEST_CASE("memory that cannot be made is NULL, with its cause") {
  const Client client(echo_model());
  const UniqueFd fd = make_memfd(100);
  const UniqueFd device(open("/dev/null", O_RDWR));
  const auto import = [&](int number, uint32_t size, int32_t offset) {
    return [=, &client] { return rknn_create_mem_from_fd(client, number, nullptr, size, offset); };
  };
  check_null("the size is 0", [&] { return rknn_create_mem(client, 0); });
  check_null("under 4 GiB", [&] { return rknn_create_mem2(client, uint64_t{1} << 32, 0); });
  check_null("no live context", [] { return rknn_create_mem(0, 4); });
  check_null("descriptor -1 is not open", import(-1, 4, 0));
  check_null("descriptor 900 is not open", import(900, 4, 0));
  check_null("is no memory", import(device.get(), 4, 0));
  check_null("end at byte 101", import(fd.get(), 4, 97));
  check_null("the offset -1", import(fd.get(), 4, -1));
  check_null("virt_addr is NULL", [&] { return rknn_create_mem_from_phys(client, 1, nullptr, 4); });
  check_null("no SoC has it", [&] { return rknn_create_mem_from_mb_blk(client, nullptr, 0); });
}

TEST_CASE("destroyed memory is found out, also after more has been made") {
  const Client client(echo_model());
  rknn_tensor_mem* memory = rknn_create_mem(client, 4);
  rknn_tensor_mem copy = *memory;
  REQUIRE(rknn_destroy_mem(client, &copy) == RKNN_SUCC);
  const Memory later(client, 4);
  rknn_tensor_attr attr = client.attr(RKNN_QUERY_INPUT_ATTR);
  for (rknn_tensor_mem* stale : {memory, &copy}) {
    const auto check = [](auto call) { check_refusal(RKNN_ERR_PARAM_INVALID, "destroyed", call); };
    check([&] { return rknn_destroy_mem(client, stale); });
    check([&] { return rknn_set_io_mem(client, stale, &attr); });
    check([&] { return rknn_mem_sync(client, stale, RKNN_MEMORY_SYNC_TO_DEVICE); });
  }
  check_refusal(RKNN_ERR_PARAM_INVALID, "NULL", [&] { return rknn_destroy_mem(client, nullptr); });
  check_refusal(RKNN_ERR_CTX_INVALID, "no live", [&] { return rknn_destroy_mem(0, later); });
  check_refusal(RKNN_ERR_PARAM_INVALID, "0 is no rknn_mem_sync_mode",
                [&] { return rknn_mem_sync(client, later, rknn_mem_sync_mode{}); });
}

TEST_CASE("a binding does not dangle when its memory is destroyed") {
  const Client client(echo_model());
  {
    const Memory input(client, 4);
    std::vector<int8_t> storage(4);
    const Memory output(client, rknn_create_mem_from_phys(client, 1, storage.data(), 4));
    bind(client, input, client.attr(RKNN_QUERY_INPUT_ATTR));
    bind(client, output, client.attr(RKNN_QUERY_OUTPUT_ATTR));
    input.data()[0] = 5;
  }
  CHECK(client.run({}).front() == 5);
  {
    std::vector<int8_t> storage(4);
    const Memory input(client, rknn_create_mem_from_phys(client, 1, storage.data(), 4));
    bind(client, input, client.attr(RKNN_QUERY_INPUT_ATTR));
  }
  check_refusal(RKNN_ERR_FAIL, "was destroyed", [&] { return rknn_run(client, nullptr); });
  CHECK(client.run({{1, 2, 3, 4}}).back() == 4);
}

}  // namespace outcrop::test
