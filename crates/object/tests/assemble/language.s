// Every construct of the language, for gfx942. LLVM must make the same bytes of it.
# A comment of the preprocessor's kind.
.set v_base, 4
s_first = 8
.equ WIDTH, 1 << 2 + 1            ; 5: a shift binds tighter than a sum

.macro load dst:req, offset=16, flags:vararg
  global_load_dword v[\dst], v[0:1], off offset:\offset \flags
.endm

.macro countdown n
  .if \n == 0
    .exitm
  .elseif \n & 1
    s_nop \n
  .else
    s_sleep \n
  .endif
  countdown (\n - 1)
.endm

.macro named type, count
.Lloop\@:
  v_add_\type\()_e64 v\count, v1, v2
  s_cbranch_scc1 .Lloop\@
  .ifc \type, f32
    .ifnb \count
      s_nop \+
    .endif
  .endif
.endm

.macro pair a b
  .long \a, \b
.endm

.text
.globl language
.p2align 8
.type language,@function
language: /* a comment
  over two lines */ s_mov_b32 s[s_first + 1], WIDTH
  load v_base + 1
  load 7, 32, sc0 nt
  load offset=-8, dst=9
  countdown 4
  named f32 3
  named u32, 4
  .set i, 0
  .rept 3
    v_mov_b32 v[v_base + i], i * 100
    .set i, i + 1
  .endr
  .irp register, 10, 12
    .irpc digit, 12
      v_mov_b32 v\register, \digit
    .endr
  .endr
1: 2: s_cbranch_vccz 1f
  s_branch 1b
1: s_branch 2b
  s_add_u32 s0, s0, .Lend - language
  s_mov_b32 s1, later - 1
  s_add_u32 s2, s2, .Lend + 4
  .ifdef later
    .error "not yet"
  .endif
  .if .amdgcn.gfx_generation_number == 9 && .amdgcn.gfx_generation_stepping == 2
    s_mov_b32 s2, . - language
  .endif
  .p2align 5
  s_endpgm
.Lend:
.size language, .Lend - language
later = 1234

.rodata
.p2align 6
.amdhsa_kernel language
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_next_free_vgpr .amdgcn.next_free_vgpr
  .amdhsa_next_free_sgpr .amdgcn.next_free_sgpr
  .amdhsa_accum_offset alignto(.amdgcn.next_free_vgpr, 4)
  .amdhsa_group_segment_fixed_size size_of_lds
.end_amdhsa_kernel
size_of_lds = max(256, later)

.pushsection .data
  .long 1
.popsection
.byte 1, -1, 'a', 0x7f
.short 0b101, 017
pair 1 + 2 3
pair (4), -5
.quad -2 >> 60, 7 / 2 % 2, ~1 ^ 4, !0, 1 < 2
.ascii "a;b\n\x41\101\"", "//"
.asciz "c"
.uleb128 300
.sleb128 -300
.balign 8, 0xee
.float 1.5, -2
.double 1e-3
.fill 2, 2, 0x1234
.zero 3
.space 2, 9
.altmacro
.macro numbered n
  .byte n, 1\n
.endm
numbered %(later - 1230)
.noaltmacro

.amdgpu_metadata
---
amdhsa.version: [1, 2]
amdhsa.kernels:
  - .name: language           // Comments of either kind
    .symbol: 'language.kd'    ; may stand here.
    .kernarg_segment_size: 0x10
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 1234
    .private_segment_fixed_size: 0
    .wavefront_size: 64
    .sgpr_count: 16
    .vgpr_count: 16
    .max_flat_workgroup_size: 256
    .args:
      - {.name: !str n, .size: 8, .offset: 0, .value_kind: global_buffer, .address_space: global, .is_const: true}
...
.end_amdgpu_metadata
