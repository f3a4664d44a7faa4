// Multi-scale anisotropic diffusion. docs/library.md has the mathematics.

// Without contraction, the result has the same bits however the compiler arranges the surrounding code.
#pragma OPENCL FP_CONTRACT OFF

// The planes hold either whole pixels, or one colour channel. The arithmetic of a channel is the same in both.
#ifdef SINGLE_CHANNEL
typedef float Pixel;
typedef float Colour;
#define COLOUR_OF(pixel) (pixel)
#define WITH_ZERO_ALPHA(colour) (colour)
#define COMB_TOOTH 32
#else
typedef float4 Pixel;
typedef float3 Colour;
#define COLOUR_OF(pixel) (pixel).xyz
#define WITH_ZERO_ALPHA(colour) (float4)(colour, 0)
#define COMB_TOOTH 16
#endif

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

Pixel spline(Pixel far_before, Pixel before, Pixel centre, Pixel after, Pixel far_after) {
  return fma(6.0f, centre, fma(4.0f, before + after, far_before + far_after));
}

#define ROW_SPLINE(row) spline((row)[x0], (row)[x1], (row)[x], (row)[x3], (row)[x4])

// Splits an image into its B-spline blur and the detail that remains. All of alpha goes into the detail, so
// merging restores it exactly.
kernel void split(BACKSTALL_STRIP, BACKSTALL_INPUT(Pixel, image), BACKSTALL_OUTPUT(Pixel, coarse),
                  BACKSTALL_OUTPUT(Pixel, detail), int spacing, int teeth) {
  const int x = column_of(get_global_id(0), spacing, teeth), y = get_global_id(1);
  if (!BACKSTALL_INSIDE(x, y)) return;
  const int last = BACKSTALL_WIDTH - 1;
  const int x0 = max(x - 2 * spacing, 0), x1 = max(x - spacing, 0);
  const int x3 = min(x + spacing, last), x4 = min(x + 2 * spacing, last);
  global const Pixel* middle = BACKSTALL_ROW(image, y);
  Pixel blur = spline(ROW_SPLINE(BACKSTALL_ROW(image, y - 2 * spacing)), ROW_SPLINE(BACKSTALL_ROW(image, y - spacing)),
                       ROW_SPLINE(middle), ROW_SPLINE(BACKSTALL_ROW(image, y + spacing)),
                       ROW_SPLINE(BACKSTALL_ROW(image, y + 2 * spacing))) * (1.0f / 256);
  blur = WITH_ZERO_ALPHA(COLOUR_OF(blur));
  BACKSTALL_ROW(coarse, y)[x] = blur;
  BACKSTALL_ROW(detail, y)[x] = middle[x] - blur;
}

typedef struct {
  Pixel centre;
  // The flow of a diffusion that is free along edges, and fades across edges steeper than `edge`.
  Colour flow;
  Colour energy;  // The mean square.
} Neighbourhood;

Neighbourhood look_around(global const Pixel* above, global const Pixel* middle, global const Pixel* below,
                          int left, int x, int right, float edge_squared) {
  Neighbourhood around;
  around.centre = middle[x];
  const Colour nw = COLOUR_OF(above[left]), n = COLOUR_OF(above[x]), ne = COLOUR_OF(above[right]);
  const Colour w = COLOUR_OF(middle[left]), c = COLOUR_OF(around.centre), e = COLOUR_OF(middle[right]);
  const Colour sw = COLOUR_OF(below[left]), s = COLOUR_OF(below[x]), se = COLOUR_OF(below[right]);
  const Colour dx = 0.5f * (e - w), dy = 0.5f * (s - n);
  const Colour dxx = fma(-2.0f, c, e + w), dyy = fma(-2.0f, c, s + n), twice_dxy = 0.5f * ((nw + se) - (ne + sw));
  const Colour across = fma(dx * dx, dxx, fma(dx * dy, twice_dxy, dy * dy * dyy));
  around.flow = dxx + dyy - DIVIDE(across, fma(dx, dx, fma(dy, dy, edge_squared)));
  around.energy = fma(nw, nw, fma(n, n, fma(ne, ne, fma(w, w, fma(c, c, fma(e, e, fma(sw, sw, fma(s, s, se * se)))))))) *
                  (1.0f / 9);
  return around;
}

// Adds a scale's detail back, with one step of diffusion on each of the two parts.
kernel void merge(BACKSTALL_STRIP, BACKSTALL_INPUT(Pixel, coarse), BACKSTALL_INPUT(Pixel, detail),
                  BACKSTALL_OUTPUT(Pixel, image), int spacing, int teeth, float coarse_speed, float detail_speed,
                  float edge_squared) {
  const int x = column_of(get_global_id(0), spacing, teeth), y = get_global_id(1);
  if (!BACKSTALL_INSIDE(x, y)) return;
  const int left = max(x - spacing, 0), right = min(x + spacing, BACKSTALL_WIDTH - 1);
  const Neighbourhood low = look_around(BACKSTALL_ROW(coarse, y - spacing), BACKSTALL_ROW(coarse, y),
                                        BACKSTALL_ROW(coarse, y + spacing), left, x, right, edge_squared);
  const Neighbourhood high = look_around(BACKSTALL_ROW(detail, y - spacing), BACKSTALL_ROW(detail, y),
                                         BACKSTALL_ROW(detail, y + spacing), left, x, right, edge_squared);
  // Strong detail damps the step, so that backward diffusion does not make halos.
  const Colour step = DIVIDE(fma(coarse_speed, low.flow, detail_speed * high.flow) * edge_squared, edge_squared + high.energy);
  BACKSTALL_ROW(image, y)[x] = low.centre + high.centre + WITH_ZERO_ALPHA(step);
}
