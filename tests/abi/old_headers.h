/* What the vendor's older headers declare, so that no line of include/ reaches the test. */
#pragma once

#include <stdint.h>

#ifdef __arm__
typedef uint32_t context;
#else
typedef uint64_t context;
#endif

enum { QUERY_INPUT_ATTR = 1, QUERY_OUTPUT_ATTR = 2, QUERY_MEM_SIZE = 6 };
enum { FLOAT32 = 0, INT8 = 2, UINT8 = 3 };
enum { NHWC = 1 };

/* 1.3.0 appended h_stride. */
typedef struct {
  uint32_t index;
  uint32_t n_dims;
  uint32_t dims[16];
  char name[256];
  uint32_t n_elems;
  uint32_t size;
  int32_t fmt;
  int32_t type;
  int32_t qnt_type;
  int8_t fl;
  int32_t zp;
  float scale;
  uint32_t stride;
  uint32_t size_with_stride;
  uint8_t pass_through;
} tensor_attr_1_2;
_Static_assert(sizeof(tensor_attr_1_2) == 372, "as in 1.2.0");

typedef struct {
  uint32_t total_weight_size;
  uint32_t total_internal_size;
} mem_size_1_3;

typedef struct {
  context ctx;
  uint8_t reserved[128];
} init_extend_1_3;

typedef struct {
  context ctx;
  int32_t real_model_offset;
  uint32_t real_model_size;
  int32_t model_buffer_fd;
  uint32_t model_buffer_flags;
  uint8_t reserved[112];
} init_extend_2_3;

/* Up to 1.6.0. In 1.5 the type is that of the inputs. */
typedef struct {
  int32_t M;
  int32_t K;
  int32_t N;
  int32_t type;
  int32_t native_layout;
  int32_t perf_layout;
} matmul_info_1_5;

typedef struct {
  matmul_info_1_5 start;
  int32_t iommu_domain_id;
  int8_t reserved[36];
} matmul_info_2_0;

/* These have never changed. */
typedef struct {
  void* virt_addr;
  uint64_t phys_addr;
  int32_t fd;
  int32_t offset;
  uint32_t size;
  uint32_t flags;
  void* priv_data;
} tensor_mem;

typedef struct {
  char name[256];
  uint32_t n_dims;
  uint32_t dims[16];
  uint32_t size;
  int32_t type;
} matrix_attr;

typedef struct {
  matrix_attr A;
  matrix_attr B;
  matrix_attr C;
} matmul_io_attr;

typedef struct {
  int32_t M;
  int32_t K;
  int32_t N;
} matmul_shape;

int rknn_init(context* ctx, void* model, uint32_t size, uint32_t flag, void* extend);
int rknn_query(context ctx, int cmd, void* info, uint32_t size);
int rknn_run(context ctx, void* extend);
int rknn_destroy(context ctx);
tensor_mem* rknn_create_mem(context ctx, uint32_t size);
int rknn_set_io_mem(context ctx, tensor_mem* mem, tensor_attr_1_2* attr);
int rknn_destroy_mem(context ctx, tensor_mem* mem);
int rknn_matmul_create(context* ctx, matmul_info_1_5* info, matmul_io_attr* io_attr);
int rknn_matmul_set_io_mem(context ctx, tensor_mem* mem, matrix_attr* attr);
int rknn_matmul_set_dynamic_shape(context ctx, matmul_shape* shape);
int rknn_matmul_run(context ctx);
int rknn_matmul_destroy(context ctx);

/* 1.2.0 alone. */
int rknn_destory_mem(context ctx, tensor_mem* mem);

/* The beta of 2.0.0 alone. */
int rknn_matmul_create_dyn_shape(context* ctx, matmul_info_2_0* info, int shape_num,
                                 matmul_shape shapes[], matmul_io_attr io_attrs[]);
int rknn_B_normal_layout_to_native_layout(void* input, void* output, int K, int N, int subN,
                                          int subK, int type);
