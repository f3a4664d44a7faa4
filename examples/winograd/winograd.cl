// A 3x3 convolution by Winograd's F(2x2,3x3): each 4x4 tile of the input gives 2x2 pixels of the output for 16
// multiplications instead of 36. The host defines FILTERS, and a delay for each stage.
//
//   reader -> transform -> pe[0..FILTERS-1] -> writer

#pragma OPENCL EXTENSION cl_intel_channels : enable

channel float16 weights[FILTERS];
channel float16 tiles __attribute__((depth(32)));
channel float16 transformed[FILTERS] __attribute__((depth(32)));
channel float4 results[FILTERS] __attribute__((depth(32)));

// Simulates a loop that the FPGA compiler cannot pipeline.
void delay(int steps) {
  for (volatile int step = 0; step < steps; ++step) {
  }
}

// Both transforms work on rows, so each is applied twice with a transposition.
float16 transpose(float16 m) { return m.s048c159d26ae37bf; }

float16 input_rows(float16 d) {
  return (float16)(d.s0123 - d.s89ab, d.s4567 + d.s89ab, d.s89ab - d.s4567, d.s4567 - d.scdef);
}

float16 output_rows(float16 m) {
  return (float16)(m.s0123 + m.s4567 + m.s89ab, m.s4567 - m.s89ab - m.scdef, (float8)0);
}

kernel void reader(global const float* restrict image, global const float16* restrict filters, int width,
                   int height) {
  for (int filter = 0; filter < FILTERS; ++filter) write_channel_intel(weights[filter], filters[filter]);
  for (int y = 0; y + 4 <= height; y += 2) {
    for (int x = 0; x + 4 <= width; x += 2) {
      global const float* corner = image + y * width + x;
      delay(READER_DELAY);
      write_channel_intel(tiles, (float16)(vload4(0, corner), vload4(0, corner + width),
                                           vload4(0, corner + 2 * width), vload4(0, corner + 3 * width)));
    }
  }
}

__attribute__((max_global_work_dim(0))) __attribute__((autorun))
kernel void transform() {
  while (true) {
    const float16 tile = transpose(input_rows(transpose(input_rows(read_channel_intel(tiles)))));
    delay(TRANSFORM_DELAY);
#pragma unroll
    for (int filter = 0; filter < FILTERS; ++filter) write_channel_intel(transformed[filter], tile);
  }
}

// One processing element for each filter. It takes new weights for each image.
__attribute__((max_global_work_dim(0))) __attribute__((autorun)) __attribute__((num_compute_units(FILTERS)))
kernel void pe() {
  const int filter = get_compute_id(0);
  const float16 weight = read_channel_intel(weights[filter]);
  for (int tile = 0; tile < TILES; ++tile) {
    const float16 product = weight * read_channel_intel(transformed[filter]);
    delay(SLOW_PES >> filter & 1 ? PE_DELAY : 0);
    write_channel_intel(results[filter], transpose(output_rows(transpose(output_rows(product)))).s0145);
  }
}

// `width` and `height` are the output's.
kernel void writer(global float* restrict planes, int width, int height) {
  for (int y = 0; y < height; y += 2) {
    for (int x = 0; x < width; x += 2) {
      delay(WRITER_DELAY);
#pragma unroll
      for (int filter = 0; filter < FILTERS; ++filter) {
        const float4 pixels = read_channel_intel(results[filter]);
        global float* corner = planes + (filter * height + y) * width + x;
        vstore2(pixels.s01, 0, corner);
        vstore2(pixels.s23, 0, corner + width);
      }
    }
  }
}
