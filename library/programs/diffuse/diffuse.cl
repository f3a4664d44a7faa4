// Multi-scale anisotropic diffusion. docs/library.md has the mathematics.

// Without contraction, the result has the same bits however the compiler arranges the surrounding code.
#pragma OPENCL FP_CONTRACT OFF

#define COMB_TOOTH 16
#define DIVIDE native_divide

// The column of a work-item. At a wide spacing a work-group takes a comb of short runs, one spacing apart, so
// that its items read each other's columns and find them in the cache.
int column_of(int item, int spacing, int teeth) {
  if (spacing <= COMB_TOOTH) return item;
  const uint run = (uint)item / COMB_TOOTH;
  const uint comb = run / (uint)teeth;
  // Items past the last comb only fill up a work-group.
  if (comb * COMB_TOOTH >= spacing) return INT_MAX;
  return (run - comb * teeth) * spacing + comb * COMB_TOOTH + (uint)item % COMB_TOOTH;
}

float4 spline(float4 far_before, float4 before, float4 centre, float4 after, float4 far_after) {
  return fma(6.0f, centre, fma(4.0f, before + after, far_before + far_after));
}

#define ROW_SPLINE(row) spline((row)[x0], (row)[x1], (row)[x], (row)[x3], (row)[x4])

// Splits an image into its B-spline blur and the detail that remains. All of alpha goes into the detail, so
// merging restores it exactly.
kernel void split(BACKSTALL_STRIP, BACKSTALL_INPUT(float4, image), BACKSTALL_OUTPUT(float4, coarse),
                  BACKSTALL_OUTPUT(float4, detail), int spacing, int teeth) {
  const int x = column_of(get_global_id(0), spacing, teeth), y = get_global_id(1);
  if (!BACKSTALL_INSIDE(x, y)) return;
  const int last = BACKSTALL_WIDTH - 1;
  const int x0 = max(x - 2 * spacing, 0), x1 = max(x - spacing, 0);
  const int x3 = min(x + spacing, last), x4 = min(x + 2 * spacing, last);
  global const float4* middle = BACKSTALL_ROW(image, y);
  float4 blur = spline(ROW_SPLINE(BACKSTALL_ROW(image, y - 2 * spacing)), ROW_SPLINE(BACKSTALL_ROW(image, y - spacing)),
                       ROW_SPLINE(middle), ROW_SPLINE(BACKSTALL_ROW(image, y + spacing)),
                       ROW_SPLINE(BACKSTALL_ROW(image, y + 2 * spacing))) * (1.0f / 256);
  blur.w = 0;
  BACKSTALL_ROW(coarse, y)[x] = blur;
  BACKSTALL_ROW(detail, y)[x] = middle[x] - blur;
}

typedef struct {
  float4 centre;
  // The flow of a diffusion that is free along edges, and fades across edges steeper than `edge`.
  float3 flow;
  float3 energy;  // The mean square.
} Neighbourhood;

Neighbourhood look_around(global const float4* above, global const float4* middle, global const float4* below,
                          int left, int x, int right, float edge_squared) {
  Neighbourhood around;
  around.centre = middle[x];
  const float4 nw4 = above[left], n4 = above[x], ne4 = above[right], w4 = middle[left], e4 = middle[right];
  const float4 sw4 = below[left], s4 = below[x], se4 = below[right];
  const float3 nw = nw4.xyz, n = n4.xyz, ne = ne4.xyz, w = w4.xyz, c = around.centre.xyz, e = e4.xyz;
  const float3 sw = sw4.xyz, s = s4.xyz, se = se4.xyz;
  const float3 dx = 0.5f * (e - w), dy = 0.5f * (s - n);
  const float3 dxx = fma(-2.0f, c, e + w), dyy = fma(-2.0f, c, s + n), twice_dxy = 0.5f * ((nw + se) - (ne + sw));
  const float3 across = fma(dx * dx, dxx, fma(dx * dy, twice_dxy, dy * dy * dyy));
  around.flow = dxx + dyy - DIVIDE(across, fma(dx, dx, fma(dy, dy, edge_squared)));
  around.energy = fma(nw, nw, fma(n, n, fma(ne, ne, fma(w, w, fma(c, c, fma(e, e, fma(sw, sw, fma(s, s, se * se)))))))) *
                  (1.0f / 9);
  return around;
}

// Adds a scale's detail back, with one step of diffusion on each of the two parts.
kernel void merge(BACKSTALL_STRIP, BACKSTALL_INPUT(float4, coarse), BACKSTALL_INPUT(float4, detail),
                  BACKSTALL_OUTPUT(float4, image), int spacing, int teeth, float coarse_speed, float detail_speed,
                  float edge_squared) {
  const int x = column_of(get_global_id(0), spacing, teeth), y = get_global_id(1);
  if (!BACKSTALL_INSIDE(x, y)) return;
  const int left = max(x - spacing, 0), right = min(x + spacing, BACKSTALL_WIDTH - 1);
  const Neighbourhood low = look_around(BACKSTALL_ROW(coarse, y - spacing), BACKSTALL_ROW(coarse, y),
                                        BACKSTALL_ROW(coarse, y + spacing), left, x, right, edge_squared);
  const Neighbourhood high = look_around(BACKSTALL_ROW(detail, y - spacing), BACKSTALL_ROW(detail, y),
                                         BACKSTALL_ROW(detail, y + spacing), left, x, right, edge_squared);
  // Strong detail damps the step, so that backward diffusion does not make halos.
  const float3 step = DIVIDE(fma(coarse_speed, low.flow, detail_speed * high.flow) * edge_squared, edge_squared + high.energy);
  BACKSTALL_ROW(image, y)[x] = low.centre + high.centre + (float4)(step, 0);
}
