// Converts between whole pixels and a plane for each channel.

kernel void deinterleave(BACKSTALL_STRIP, BACKSTALL_INPUT(float4, image), BACKSTALL_OUTPUT(float, red),
                         BACKSTALL_OUTPUT(float, green), BACKSTALL_OUTPUT(float, blue), BACKSTALL_OUTPUT(float, alpha)) {
  const int x = get_global_id(0), y = get_global_id(1);
  if (!BACKSTALL_INSIDE(x, y)) return;
  const float4 pixel = BACKSTALL_ROW(image, y)[x];
  BACKSTALL_ROW(red, y)[x] = pixel.x;
  BACKSTALL_ROW(green, y)[x] = pixel.y;
  BACKSTALL_ROW(blue, y)[x] = pixel.z;
  BACKSTALL_ROW(alpha, y)[x] = pixel.w;
}

kernel void interleave(BACKSTALL_STRIP, BACKSTALL_INPUT(float, red), BACKSTALL_INPUT(float, green),
                       BACKSTALL_INPUT(float, blue), BACKSTALL_INPUT(float, alpha), BACKSTALL_OUTPUT(float4, image)) {
  const int x = get_global_id(0), y = get_global_id(1);
  if (!BACKSTALL_INSIDE(x, y)) return;
  // Merging whole pixels adds zero to alpha, which turns -0 into 0. This must give the same bits.
  BACKSTALL_ROW(image, y)[x] = (float4)(BACKSTALL_ROW(red, y)[x], BACKSTALL_ROW(green, y)[x], BACKSTALL_ROW(blue, y)[x],
                                        BACKSTALL_ROW(alpha, y)[x] + 0.0f);
}
