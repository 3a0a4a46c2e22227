#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "emulator/convolution/arrays.h"
#include "emulator/convolution/even_parts.h"
#include "emulator/convolution/packer.h"
#include "emulator/convolution/stager.h"
#include "emulator/plan.h"
#include "kernels/channel_transform.h"

namespace outcrop::emulator {

// The tuned convolution for any layer, on channels-last int8 or floats.
//
// A task is a band of output rows, or of a small image a share of the channels. It stages the input
// that it reads, and then goes on in chunks whose sums fit the first-level cache: one kernel sums,
// and one turns the sums into stored results, with activation and addend.
class DirectConvolution {
 public:
  // can_pack(layer) holds.
  static Result<DirectConvolution> create(ConvolutionLayer layer, Encoding output,
                                          std::optional<Encoding> addend, const Cpu& cpu,
                                          Packer& packer);

  int64_t scratch_size() const { return scratch_.end; }
  static int64_t room_size() { return 0; }

  void run(const Arrays& arrays, const Frame& frame) const;

 private:
  struct Phase {
    PhaseAxis rows;
    PhaseAxis columns;
    Stager stager;
    PackedWeights weights;
    std::vector<int32_t> run_offsets;
    std::vector<int32_t> pixel_offsets;  // The same for every band.
  };

  // Offsets in a thread's scratch. The staged words come first.
  struct Scratch {
    int64_t window_sums = 0;
    int64_t sums = 0;
    int64_t results = 0;
    int64_t end = 0;
  };

  struct Task {
    Arrays sample;
    EvenParts::Part band;
    int64_t first_channel;
    uint8_t* scratch;
  };

  DirectConvolution(const ConvolutionLayer& layer, Encoding output, std::optional<Encoding> addend,
                    const kernels::Kernels& kernels, Packer& packer);

  void choose_tasks(const ConvolutionLayer& layer, int thread_count);
  void choose_bands(int64_t busy_threads);
  Status lay_out_scratch();
  void compute_offsets(Phase& phase) const;
  void run_band(const Phase& phase, const Task& task) const;
  void run_chunks(const Phase& phase, const Task& task, int64_t pixels,
                  const Arrays& results) const;
  void sum_and_finish(const Phase& phase, const kernels::Accumulation& job, int64_t first_channel,
                      const Arrays& results) const;

  const kernels::Kernels* kernels_;
  WordFormat format_;
  bool is_depthwise_;
  kernels::ChannelTransform finish_;
  int64_t batch_;
  ImageSize input_;
  ImageSize output_;
  int64_t input_element_size_;
  int64_t element_size_;  // Of the output.
  std::vector<Phase> phases_;
  EvenParts bands_;  // Of the first phase's rows.
  int64_t task_channels_ = 0;
  int64_t chunk_pixels_ = 0;
  int64_t chunk_channels_ = 0;
  Scratch scratch_;
};

}  // namespace outcrop::emulator
