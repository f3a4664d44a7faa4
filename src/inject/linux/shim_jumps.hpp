// Defines a shim's exported function as one jump, through the next entry of its array `backstall_targets`.

#pragma once

#if defined(__x86_64__)
#define JUMP(offset) "endbr64\n jmp *backstall_targets+" offset "(%rip)"
#elif defined(__aarch64__)
#define JUMP(offset) \
  "adrp x16, backstall_targets+" offset "\n ldr x16, [x16, :lo12:backstall_targets+" offset "]\n br x16"
#endif

asm(".set .Lnext_target, 0");

#define EXPORT_JUMP(name)                                                                      \
  asm(".pushsection .text\n .globl " #name "\n .type " #name ",%function\n .p2align 4\n" #name \
      ":\n" JUMP(".Lnext_target") "\n .set .Lnext_target, .Lnext_target + 8\n .popsection");
