// A plug-in for qemu-user that prints how many instructions a program ran.
// No package has qemu's header, so its few functions are declared here.
#include <inttypes.h>
#include <stddef.h>
#include <stdio.h>

typedef uint64_t PluginId;
struct Block;

size_t qemu_plugin_tb_n_insns(const struct Block* block);
void qemu_plugin_register_vcpu_tb_exec_inline(struct Block* block, int operation, void* counter,
                                              uint64_t amount);
void qemu_plugin_register_vcpu_tb_trans_cb(PluginId id, void (*call)(PluginId, struct Block*));
void qemu_plugin_register_atexit_cb(PluginId id, void (*call)(PluginId, void*), void* counter);

enum { kAddition = 0 };

const int qemu_plugin_version = 1;
static uint64_t instructions;

static void count_block(PluginId id, struct Block* block) {
  (void)id;
  qemu_plugin_register_vcpu_tb_exec_inline(block, kAddition, &instructions,
                                           qemu_plugin_tb_n_insns(block));
}

static void print_count(PluginId id, void* counter) {
  (void)id;
  fprintf(stderr, "%" PRIu64 "\n", *(uint64_t*)counter);
}

// qemu passes more arguments, which this has no use for.
int qemu_plugin_install(PluginId id) {
  qemu_plugin_register_vcpu_tb_trans_cb(id, count_block);
  qemu_plugin_register_atexit_cb(id, print_count, &instructions);
  return 0;
}
