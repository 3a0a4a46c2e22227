/* client MODEL INPUT.npy... --output-dir FOLDER: a program for an RV1106, in C and with the
 * zero-copy flow alone, that the corpus's checker can call. */
#include <rknn_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define REQUIRE(condition) require(condition, #condition)

enum { NPY_PREFIX_BYTES = 10, NPY_HEADER_BYTES = 118, MOST_OUTPUTS = 32, LONGEST_TEXT = 4096 };

static void require(int holds, const char* condition) {
  if (!holds) {
    fprintf(stderr, "%s does not hold\n", condition);
    exit(EXIT_FAILURE);
  }
}

static rknn_tensor_attr query(rknn_context context, rknn_query_cmd command, uint32_t index) {
  rknn_tensor_attr attr = {.index = index};
  REQUIRE(rknn_query(context, command, &attr, sizeof attr) == RKNN_SUCC);
  return attr;
}

static void* bind(rknn_context context, rknn_tensor_attr* attr, size_t size) {
  rknn_tensor_mem* memory = rknn_create_mem(context, size);
  REQUIRE(memory != NULL && rknn_set_io_mem(context, memory, attr) == RKNN_SUCC);
  return memory->virt_addr;
}

/* It leaves the file at its data. */
static rknn_tensor_type read_npy_type(FILE* file) {
  char header[LONGEST_TEXT];
  REQUIRE(fseek(file, NPY_PREFIX_BYTES, SEEK_SET) == 0 && fgets(header, sizeof header, file));
  REQUIRE(strstr(header, "'|u1'") || strstr(header, "'|i1'") || strstr(header, "'<f4'"));
  if (strstr(header, "'<f4'")) {
    return RKNN_TENSOR_FLOAT32;
  }
  return strstr(header, "'|u1'") ? RKNN_TENSOR_UINT8 : RKNN_TENSOR_INT8;
}

static void bind_input(rknn_context context, uint32_t index, const char* path) {
  FILE* file = fopen(path, "rb");
  struct stat facts;
  REQUIRE(file != NULL && stat(path, &facts) == 0);
  rknn_tensor_attr attr = query(context, RKNN_QUERY_INPUT_ATTR, index);
  attr.type = read_npy_type(file);
  const int has_rows = attr.fmt == RKNN_TENSOR_NHWC;
  const size_t rows = has_rows ? attr.dims[0] * attr.dims[1] : 1;
  const size_t row_bytes = (facts.st_size - ftell(file)) / rows;
  const size_t stride = has_rows ? row_bytes / attr.dims[2] * attr.w_stride : row_bytes;
  attr.fmt = attr.fmt == RKNN_TENSOR_NC1HWC2 ? RKNN_TENSOR_NHWC : attr.fmt;
  char* data = bind(context, &attr, rows * stride);
  for (size_t row = 0; row < rows; ++row) {
    REQUIRE(fread(data + row * stride, 1, row_bytes, file) == row_bytes);
  }
  fclose(file);
}

static void save_output(const char* folder, const rknn_tensor_attr* attr, const void* data) {
  char text[LONGEST_TEXT];
  snprintf(text, sizeof text, "%s/output_%u.npy", folder, attr->index);
  FILE* file = fopen(text, "wb");
  REQUIRE(file != NULL);
  int length = sprintf(text, "{'descr': '<f4', 'fortran_order': False, 'shape': (");
  for (uint32_t axis = 0; axis < attr->n_dims; ++axis) {
    length += sprintf(text + length, "%u,", attr->dims[axis]);
  }
  sprintf(text + length, ")}");
  fprintf(file, "\x93NUMPY%c%c%c%c%-*s\n", 1, 0, NPY_HEADER_BYTES, 0, NPY_HEADER_BYTES - 1, text);
  for (uint32_t i = 0; i < attr->n_elems; ++i) {
    const float value = attr->type == RKNN_TENSOR_INT8
                            ? (float)(((const int8_t*)data)[i] - attr->zp) * attr->scale
                            : ((const float*)data)[i];
    fwrite(&value, sizeof value, 1, file);
  }
  REQUIRE(fclose(file) == 0);
}

int main(int argc, char** argv) {
  rknn_context context = 0;
  rknn_input_output_num counts;
  REQUIRE(argc >= 4 && rknn_init(&context, argv[1], 0, 0, NULL) == RKNN_SUCC);
  REQUIRE(rknn_query(context, RKNN_QUERY_IN_OUT_NUM, &counts, sizeof counts) == RKNN_SUCC);
  REQUIRE(counts.n_input + 4 == (uint32_t)argc && counts.n_output <= MOST_OUTPUTS);
  for (uint32_t i = 0; i < counts.n_input; ++i) {
    bind_input(context, i, argv[2 + i]);
  }
  rknn_tensor_attr attrs[MOST_OUTPUTS];
  const void* outputs[MOST_OUTPUTS];
  for (uint32_t i = 0; i < counts.n_output; ++i) {
    attrs[i] = query(context, RKNN_QUERY_OUTPUT_ATTR, i);
    attrs[i].type = attrs[i].type == RKNN_TENSOR_INT8 ? RKNN_TENSOR_INT8 : RKNN_TENSOR_FLOAT32;
    outputs[i] = bind(context, &attrs[i], attrs[i].n_elems * sizeof(float));
  }
  REQUIRE(rknn_run(context, NULL) == RKNN_SUCC);
  for (uint32_t i = 0; i < counts.n_output; ++i) {
    save_output(argv[argc - 1], &attrs[i], outputs[i]);
  }
  return rknn_destroy(context) == RKNN_SUCC ? EXIT_SUCCESS : EXIT_FAILURE;
}
