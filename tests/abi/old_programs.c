/* old_programs DEMO_MODEL: calls the library as programs built with headers 1.2 to 2.3 do. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../packaging/application/trousers.h"
#include "old_headers.h"

#define REQUIRE(condition) require(condition, #condition, __LINE__)

enum { RUBBISH = 0xa5, ROWS = 4, DEPTH = 64, COLUMNS = 32 };

static void require(int holds, const char* condition, int line) {
  if (!holds) {
    fprintf(stderr, "line %d: %s does not hold\n", line, condition);
    exit(EXIT_FAILURE);
  }
}

/* Touching the byte after these ends the program. */
static void* before_guard_page(size_t size) {
  const size_t page = sysconf(_SC_PAGESIZE);
  char* pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  REQUIRE(pages != MAP_FAILED && mprotect(pages + page, page, PROT_NONE) == 0);
  return pages + page - size;
}

static tensor_mem* bind(context ctx, int query, int type, size_t size) {
  tensor_attr_1_2* attr = before_guard_page(sizeof *attr);
  REQUIRE(rknn_query(ctx, query, attr, sizeof *attr) == 0);
  REQUIRE(attr->n_elems == (query == QUERY_INPUT_ATTR ? SIDE * SIDE : CLASSES));
  attr->type = type;
  attr->stride = 0;
  tensor_mem* mem = rknn_create_mem(ctx, size);
  REQUIRE(mem != NULL && rknn_set_io_mem(ctx, mem, attr) == 0);
  return mem;
}

static void classify_as_1_2(context ctx) {
  mem_size_1_3* sizes = before_guard_page(sizeof *sizes);
  REQUIRE(rknn_query(ctx, QUERY_MEM_SIZE, sizes, sizeof *sizes) == 0);
  REQUIRE(sizes->total_weight_size > 0 && sizes->total_internal_size > 0);

  tensor_mem* input = bind(ctx, QUERY_INPUT_ATTR, UINT8, SIDE * SIDE);
  tensor_mem* output = bind(ctx, QUERY_OUTPUT_ATTR, FLOAT32, CLASSES * sizeof(float));
  draw_trousers(input->virt_addr);
  REQUIRE(rknn_run(ctx, NULL) == 0);
  REQUIRE(((const float*)output->virt_addr)[TROUSERS] > 0.5F);
  REQUIRE(rknn_destory_mem(ctx, input) == 0 && rknn_destory_mem(ctx, output) == 0);
  REQUIRE(rknn_destroy(ctx) == 0);
}

static void load_with_rubbish_in_reserved_bytes(char* path) {
  static char model[1 << 20];
  FILE* file = fopen(path, "rb");
  REQUIRE(file != NULL);
  const size_t size = fread(model, 1, sizeof model, file);
  fclose(file);

  context ctx = 0;
  init_extend_1_3* oldest = before_guard_page(sizeof *oldest);
  memset(oldest->reserved, RUBBISH, sizeof oldest->reserved);
  REQUIRE(rknn_init(&ctx, model, size, 0, oldest) == 0);
  classify_as_1_2(ctx);

  init_extend_2_3* newer = before_guard_page(sizeof *newer);
  memset(newer->reserved, RUBBISH, sizeof newer->reserved);
  REQUIRE(rknn_init(&ctx, path, 0, 0, newer) == 0);
  classify_as_1_2(ctx);
}

static void check_product(context ctx, matmul_io_attr* attrs) {
  tensor_mem* mems[] = {rknn_create_mem(ctx, attrs->A.size), rknn_create_mem(ctx, attrs->B.size),
                        rknn_create_mem(ctx, attrs->C.size)};
  REQUIRE(mems[0] != NULL && mems[1] != NULL && mems[2] != NULL);
  int8_t* a = mems[0]->virt_addr;
  int8_t* b = mems[1]->virt_addr;
  for (int i = 0; i < ROWS * DEPTH; ++i) {
    a[i] = (int8_t)(i * 7);
  }
  for (int i = 0; i < DEPTH * COLUMNS; ++i) {
    b[i] = (int8_t)(i * 13);
  }
  REQUIRE(rknn_matmul_set_io_mem(ctx, mems[0], &attrs->A) == 0);
  REQUIRE(rknn_matmul_set_io_mem(ctx, mems[1], &attrs->B) == 0);
  REQUIRE(rknn_matmul_set_io_mem(ctx, mems[2], &attrs->C) == 0);
  REQUIRE(rknn_matmul_run(ctx) == 0);
  for (int i = 0; i < ROWS * COLUMNS; ++i) {
    int32_t sum = 0;
    for (int k = 0; k < DEPTH; ++k) {
      sum += a[i / COLUMNS * DEPTH + k] * b[k * COLUMNS + i % COLUMNS];
    }
    REQUIRE(((const int32_t*)mems[2]->virt_addr)[i] == sum);
  }
  for (int i = 0; i < 3; ++i) {
    REQUIRE(rknn_destroy_mem(ctx, mems[i]) == 0);
  }
  REQUIRE(rknn_matmul_destroy(ctx) == 0);
}

/* Today's struct is longer, so the caller's other variables lie where its last fields do. */
static void multiply_as_1_5(void) {
  struct {
    matmul_info_1_5 info;
    uint8_t neighbours[40];
  } stack = {{ROWS, DEPTH, COLUMNS, INT8, 0, 0}, {0}};
  memset(stack.neighbours, RUBBISH, sizeof stack.neighbours);
  context ctx = 0;
  matmul_io_attr* attrs = before_guard_page(sizeof *attrs);
  REQUIRE(rknn_matmul_create(&ctx, &stack.info, attrs) == 0);
  check_product(ctx, attrs);
  for (size_t i = 0; i < sizeof stack.neighbours; ++i) {
    REQUIRE(stack.neighbours[i] == RUBBISH);
  }
}

static void multiply_as_2_0_beta(void) {
  matmul_info_2_0 info = {{0, 0, 0, INT8, 0, 0}, 0, {0}};
  matmul_shape shapes[] = {{1, DEPTH, COLUMNS}, {ROWS, DEPTH, COLUMNS}};
  matmul_io_attr attrs[2];
  context ctx = 0;
  REQUIRE(rknn_matmul_create_dyn_shape(&ctx, &info, 2, shapes, attrs) == 0);
  REQUIRE(rknn_matmul_set_dynamic_shape(ctx, &shapes[1]) == 0);
  check_product(ctx, &attrs[1]);

  /* Today the tile's width is where a pointer belongs. The call can only be refused. */
  static int8_t normal[DEPTH * COLUMNS];
  static int8_t native[DEPTH * COLUMNS];
  REQUIRE(rknn_B_normal_layout_to_native_layout(normal, native, DEPTH, COLUMNS, 32, 32, INT8) < 0);
}

int main(int argc, char** argv) {
  REQUIRE(argc == 2);
  load_with_rubbish_in_reserved_bytes(argv[1]);
  multiply_as_1_5();
  multiply_as_2_0_beta();
  return EXIT_SUCCESS;
}
