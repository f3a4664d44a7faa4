// The kernels of the CUDA scenarios. A real driver compiles this PTX. The test driver goes by the names:
//
//   *mix_into*(unsigned* to, const unsigned* from, unsigned count, unsigned salt)
//                                   to[i] = to[i] * 31 + from[i] + salt
//   *work*(unsigned long long ns)   keeps the device busy for that long, and takes no CPU time
//   *wait_for_flag*(unsigned* flag) runs until the flag is not 0
//   *fail*()                        ends with CUDA_ERROR_ILLEGAL_ADDRESS, which is sticky
//
// A kernel of any other name takes no arguments and does nothing.

#pragma once

namespace scenario {

inline constexpr const char* kMixInto = "_Z8mix_intoPjPKjjj";
// void demo::work<float>(unsigned long long)
inline constexpr const char* kTemplateWork = "_ZN4demo4workIfEEvy";

inline constexpr const char* kPtx = R"(
.version 7.0
.target sm_75
.address_size 64

.entry _Z8mix_intoPjPKjjj(.param .u64 to, .param .u64 from, .param .u32 count, .param .u32 salt) {
  .reg .pred %done;
  .reg .u32 %i, %n, %s, %step, %block, %x, %y;
  .reg .u64 %t, %f, %at;
  ld.param.u64 %t, [to];
  ld.param.u64 %f, [from];
  ld.param.u32 %n, [count];
  ld.param.u32 %s, [salt];
  mov.u32 %block, %ntid.x;
  mov.u32 %x, %ctaid.x;
  mov.u32 %y, %tid.x;
  mad.lo.u32 %i, %x, %block, %y;
  mov.u32 %x, %nctaid.x;
  mul.lo.u32 %step, %x, %block;
NEXT:
  setp.ge.u32 %done, %i, %n;
  @%done ret;
  mad.wide.u32 %at, %i, 4, %f;
  ld.u32 %y, [%at];
  add.u32 %y, %y, %s;
  mad.wide.u32 %at, %i, 4, %t;
  ld.u32 %x, [%at];
  mad.lo.u32 %x, %x, 31, %y;
  st.u32 [%at], %x;
  add.u32 %i, %i, %step;
  bra NEXT;
}

.func spin(.param .u64 ns) {
  .reg .pred %early;
  .reg .u64 %end, %now;
  ld.param.u64 %end, [ns];
  mov.u64 %now, %globaltimer;
  add.u64 %end, %end, %now;
AGAIN:
  mov.u64 %now, %globaltimer;
  setp.lt.u64 %early, %now, %end;
  @%early bra AGAIN;
  ret;
}

.entry work(.param .u64 ns) {
  .reg .u64 %ns;
  ld.param.u64 %ns, [ns];
  call spin, (%ns);
  ret;
}

.entry _ZN4demo4workIfEEvy(.param .u64 ns) {
  .reg .u64 %ns;
  ld.param.u64 %ns, [ns];
  call spin, (%ns);
  ret;
}

.entry wait_for_flag(.param .u64 flag) {
  .reg .pred %unset;
  .reg .u32 %value;
  .reg .u64 %at;
  ld.param.u64 %at, [flag];
AGAIN:
  ld.volatile.u32 %value, [%at];
  setp.eq.u32 %unset, %value, 0;
  @%unset bra AGAIN;
  ret;
}

.entry fail() {
  .reg .u64 %at;
  mov.u64 %at, 0;
  st.volatile.global.u32 [%at], 1;
  ret;
}

.entry nothing() { ret; }
)";

}  // namespace scenario
