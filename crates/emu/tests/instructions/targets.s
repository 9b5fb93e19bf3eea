; Arithmetic, lane crossings and control that only some targets have.

; on gfx950 gfx1250
v_mov_b32 v1, 0xf0
v_mov_b32 v2, 0xcc
v_mov_b32 v3, 0xaa
v_bitop3_b32 v4, v1, v2, v3 bitop3:0x96 ; expect v4 = 0x96
v_bitop3_b32 v4, v1, v2, v3 bitop3:0x78 ; expect v4 = 0x78
v_bitop3_b32 v4, v1, v2, v3 bitop3:0xe8 ; expect v4 = 0xe8
v_bitop3_b32 v4, v1, v2, v3 bitop3:0x1b ; expect v4 = 0xffffff1b
v_bitop3_b32 v4, v1, v2, 0 bitop3:0x14  ; expect v4 = 0x3c
v_mov_b32 v5, -400
v_ashr_pk_i8_i32 v4, v1, v5, 1          ; expect v4 = 0x8078
v_ashr_pk_u8_i32 v4, v1, v5, 0          ; expect v4 = 0x00f0
v_mov_b32 v1, v0
v_xor_b32 v2, 0x100, v0
v_permlane16_swap_b32 v1, v2            ; expect v1[1 17] = 1 0x101
                                        ; expect v2[1 17] = 17 0x111
; on gfx950
v_mov_b32 v1, v0
v_xor_b32 v2, 0x100, v0
v_permlane32_swap_b32 v1, v2            ; expect v1[17 33] = 17 0x101
                                        ; expect v2[1 33] = 33 0x121

; The old multiply-add rounds twice, and knows no denormals.
; on gfx908 gfx1012/64
v_mov_b32 v1, 0x3f800800
v_mov_b32 v2, 0xbf801000
v_mad_f32 v3, v1, v1, v2                ; expect v3 = 0
v_fma_f32 v3, v1, v1, v2                ; expect v3 = 0x33800000
v_mov_b32 v3, 5
v_mac_f32 v3, 0, v1                     ; expect v3 = 0
v_mov_b32 v1, 0x7f800000
v_mad_legacy_f32 v3, v1, 0, 2.0         ; expect v3 = 2.0
; on gfx1030 gfx1100
v_mullit_f32 v3, 2.0, 4.0, 1.0          ; expect v3 = 8.0
v_mullit_f32 v3, 2.0, 4.0, 0            ; expect v3 = 0xff7fffff
v_mov_b32 v5, 1
v_mov_b32 v9, 2
s_mov_b32 m0, 3 << 16 | 6
v_swaprel_b32 v2, v3                    ; expect v5 = 2
                                        ; expect v9 = 1
v_mov_b32 v2, -1
v_mov_b32 v3, -1
v_mad_u64_u32 v[2:3], null, 2, 2, v[2:3] clamp ; expect v2 = -1

; on gfx1100 gfx1201
v_cvt_f32_u32 v1, v0
v_mov_b32 v2, 4.0
v_interp_p10_f32 v3, v1, v2, v1         ; expect v3[0 7] = 4.0 24.0
v_interp_p2_f32 v3, -v1, v2, v3         ; expect v3[0 7] = -4.0 0
v_mov_b32 v1, 0x3c000000
v_mov_b32 v2, 0x3f801fff
v_mov_b32 v3, 0
v_interp_p2_rtz_f16_f32 v3.h, v1.h, v2, v3 ; expect v3 = 0x3c000000

; on gfx1250
v_mov_b32 v2, 3
v_mov_b32 v3, -2
v_mov_b64 v[4:5], 0x100000005
v_mul_u64 v[6:7], v[2:3], v[4:5]        ; expect v6 = 15
                                        ; expect v7 = -7
v_sub_nc_u64 v[6:7], v[2:3], v[4:5]     ; expect v7 = -4
v_min_i64 v[6:7], v[2:3], v[4:5]        ; expect v6 = 3
v_max_u64 v[6:7], v[2:3], v[4:5]        ; expect v7 = -2
v_add_max_i32 v6, 0x7fffffff, v2, 1     ; expect v6 = 0x7fffffff
v_add_min_i32 v6, v3, 1, 5 clamp        ; expect v6 = 0
v_sat_pk4_i4_i8 v6.l, 0x7ffd0380        ; expect v6 = 0x7d38
v_mov_b32 v8, 0x76543210
v_mov_b32 v9, 0x01234567
v_perm_pk16_b4_u4 v[6:7], v2, v9, v[8:9] ; expect v6 = 0x01234567
v_dual_fma_f32 v6, 2.0, v20, -v20 :: v_dual_bitop2_b32 v7, 6, v2 bitop3:0x14 ; expect v7 = 5
s_mov_b32 s2, 2.0
s_mov_b32 s3, 4.0
.long 0xcc294006, 0x18000402            ; v_pk_add_f32 v[6:7], s[2:3], s[2:3], which LLVM refuses
                                        ; expect v7 = 4.0
v_permlane_bcast_b32 v1, v0, 3, 8       ; expect v1[0 13] = 3 11
v_permlane_up_b32 v1, v0, 3, 8          ; expect v1[10 11] = 10 8
v_permlane_down_b32 v1, v0, 3, 8        ; expect v1[12 13] = 15 13
v_permlane_xor_b32 v1, v0, 9, 8         ; expect v1[2 10] = 2 3
v_permlane_xor_b32 v1, v0, 32, 32       ; expect v1[2 31] = 2 31
v_permlane_idx_gen_b32 v1, v2, 8        ; expect v1[0 13] = 12 44
s_add_pc_i64 4
s_trap 2

; The high bits of VGPR numbers hold across branches, and a literal for MODE sets them too.
; on gfx1250
v_mov_b32 v1, 1
s_set_vgpr_msb 0xc0
v_mov_b32 v1, 10
s_set_vgpr_msb 0x43
s_cmp_eq_u32 0, 0
s_cbranch_scc1 0
v_add_nc_u32 v1, v1, v1
s_getreg_b32 s2, hwreg(HW_REG_WAVE_MODE, 12, 8)
s_set_vgpr_msb 0x04
v_add_nc_u32 v2, v1, v1
s_setreg_imm32_b32 hwreg(HW_REG_WAVE_MODE, 0, 4), 0 ; expect v2 = 12
                                        ; expect s2 = 0x0d

; The fewer lanes go first.
; on gfx942
s_mov_b32 s40, 0
s_mov_b32 s41, 0
s_mov_b64 s[42:43], 6
s_cbranch_i_fork s[42:43], 2
v_mov_b32 v1, s41
s_branch 2
v_mov_b32 v1, -1
s_mov_b32 s41, 7
s_cbranch_join s40                      ; expect v1[0 1 2 3] = 7 -1 -1 7
s_setvskip 2, 1
v_mov_b32 v1, 0
s_setvskip 0, 0                         ; expect v1[0] = 7
; on gfx1012/64 gfx1100/64
s_mov_b32 s3, 0
s_subvector_loop_begin s2, 3
s_add_u32 s3, s3, 1
v_mov_b32 v1, s3
s_subvector_loop_end s2, -3             ; expect v1[0 63] = 1 2
                                        ; expect exec_lo = -1
