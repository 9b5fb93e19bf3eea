; targets: gfx908 gfx90a gfx942 gfx950
; case: DPP reads a fresh result
v_add_u32 v1, v0, v0
v_mov_b32_dpp v2, v1 row_shr:1 ; expect: hazard, needs s_nop 1

; case: any instruction is a wait state
v_add_u32 v1, v0, v0
s_mov_b32 s0, 0
v_mov_b32_dpp v2, v1 row_shr:1 ; expect: hazard, needs s_nop 0

; case: only the first source goes through DPP
v_add_u32 v1, v0, v0
v_add_u32_dpp v2, v0, v1 row_shr:1

; case: the shortest path counts
v_readfirstlane_b32 s0, v0
s_cbranch_scc0 .Lshort
s_nop 7
.Lshort:
global_load_dword v1, v0, s[0:1] ; expect: hazard, needs s_nop 3

; case: round a loop
.Lloop:
v_mov_b32_dpp v2, v1 row_shr:1 ; expect: hazard, needs s_nop 0
v_mov_b32 v1, v2
s_cbranch_scc1 .Lloop

; case: EXEC before DPP
v_cmpx_eq_u32 vcc, v0, v1
v_mov_b32_dpp v2, v1 row_shr:1 ; expect: hazard, needs s_nop 4

; case: VCC before v_div_fmas
v_div_scale_f32 v1, vcc, v0, v0, v0
v_div_fmas_f32 v2, v0, v0, v0 ; expect: hazard, needs s_nop 3

; case: VCCZ as data
v_cmp_eq_u32 vcc, v0, v1
v_mov_b32 v2, src_vccz  ; expect: hazard, needs s_nop 4

; case: a lane select
v_readfirstlane_b32 s0, v0
v_readlane_b32 s1, v0, s0 ; expect: hazard, needs s_nop 3

; case: carries and conditions are forwarded
v_add_co_u32 v1, vcc, v0, v0
v_addc_co_u32 v2, vcc, v0, v0, vcc
v_cndmask_b32 v3, v0, v1, vcc

; case: hardware registers
s_setreg_b32 hwreg(HW_REG_MODE, 0, 4), s0
s_getreg_b32 s1, hwreg(HW_REG_TRAPSTS)
s_getreg_b32 s1, hwreg(HW_REG_MODE) ; expect: hazard, needs s_nop 0

; case: VSKIP
s_setvskip s0, 0
s_setvskip 0, 0
s_nop 1
s_setreg_b32 hwreg(HW_REG_MODE, 28, 1), s0
v_mov_b32 v1, 0         ; expect: hazard, needs s_nop 1

; case: M0
s_mov_b32 m0, 0
ds_read_b32 v1, v0
s_mov_b32 m0, 0
ds_read_addtid_b32 v2   ; expect: hazard, needs s_nop 0
s_mov_b32 m0, 0
s_sendmsg sendmsg(MSG_INTERRUPT) ; expect: hazard, needs s_nop 0

; case: stores whose data may be overwritten at once
global_store_dwordx2 v0, v[2:3], s[0:1]
v_mov_b32 v2, 0
buffer_store_dwordx4 v[4:7], off, s[0:3], s4
v_mov_b32 v4, 0

; targets: gfx908 gfx90a
; case: a wide store
global_store_dwordx4 v0, v[4:7], s[0:1]
v_mov_b32 v7, 0         ; expect: hazard, needs s_nop 0

; case: a transcendental result is forwarded
v_rcp_f32 v1, v0
v_add_f32 v2, v1, v1

; targets: gfx942 gfx950
; case: a wide store
global_store_dwordx4 v0, v[4:7], s[0:1]
v_mov_b32 v7, 0         ; expect: hazard, needs s_nop 1

; case: a transcendental result is forwarded only to its own kind
v_rcp_f32 v1, v0
v_sqrt_f32 v2, v1
v_add_f32 v3, v2, v2    ; expect: hazard, needs s_nop 0

; case: an SGPR from the VALU
v_readfirstlane_b32 s0, v0
v_mov_b32 v1, s0        ; expect: hazard, needs s_nop 1
v_readfirstlane_b32 s1, v1 ; expect: hazard, needs s_nop 0

; case: a shifted result
v_mov_b32_sdwa v1, v0 dst_sel:WORD_1
v_mov_b32 v2, v1        ; expect: hazard, needs s_nop 0

; case: M0 before a transfer
s_mov_b32 m0, 0
buffer_load_dword v0, s[4:7], 0 offen lds ; expect: gap LdsTransfer
s_mov_b32 m0, 0
global_load_lds_dword v0, s[0:1] ; expect: hazard, needs s_nop 0

; case: a dot product
v_dot2_f32_f16 v1, v0, v0, v1
v_dot2_f32_f16 v1, v0, v0, v1
v_mov_b32 v2, v1        ; expect: hazard, needs s_nop 2

; case: the operands of an MFMA
v_mov_b32 v0, 0
v_mfma_f32_32x32x8_f16 v[16:31], v[0:1], v[2:3], v[32:47] ; expect: hazard, needs s_nop 1
v_mov_b32 v32, 0        ; expect: hazard, needs s_nop 6

; targets: gfx942
; case: accumulating is free, and reading is not
v_mfma_f32_16x16x16_f16 v[4:7], v[0:1], v[2:3], v[4:7]
v_mfma_f32_16x16x16_f16 v[4:7], v[0:1], v[2:3], v[4:7]
v_mov_b32 v8, v4        ; expect: hazard, needs s_nop 6

; case: an accumulator that only overlaps
v_mfma_f32_16x16x16_f16 v[4:7], v[0:1], v[2:3], 0
v_mfma_f32_16x16x16_f16 v[12:15], v[0:1], v[2:3], v[6:9] ; expect: hazard, needs s_nop 4

; case: more than one s_nop
v_mfma_f32_32x32x2_f32 a[0:15], v0, v1, 0
ds_write_b32 v0, a0     ; expect: hazard, needs s_nop 15, s_nop 1

; case: other MFMAs fill the gap
v_mfma_f32_16x16x16_f16 v[4:7], v[0:1], v[2:3], 0
v_mfma_f32_16x16x16_f16 v[8:11], v[0:1], v[2:3], 0
v_mfma_f32_16x16x16_f16 v[12:15], v[0:1], v[2:3], 0
v_mov_b32 v16, v4       ; expect: hazard, needs s_nop 4 unless MFMAs stall

; targets: gfx950
; case: v_permlane
v_mov_b32 v1, 0
v_permlane32_swap_b32 v1, v2 ; expect: hazard, needs s_nop 1

; targets: gfx908
; case: AGPRs
v_accvgpr_write_b32 a0, v0
v_mfma_f32_16x16x16f16 a[0:3], v[0:1], v[2:3], a[0:3] ; expect: hazard, needs s_nop 0
v_accvgpr_read_b32 v4, a0 ; expect: hazard, needs s_nop 9

; targets: gfx1030 gfx1100 gfx1201
; case: RDNA interlocks
v_mov_b32 v1, 0
v_mov_b32_dpp v2, v1 row_shr:1

; targets: gfx1100
; case: only the VALU keeps WMMAs apart
v_wmma_f16_16x16x16_f16 v[16:23], v[0:7], v[8:15], v[16:23]
v_wmma_f16_16x16x16_f16 v[16:23], v[0:7], v[8:15], v[16:23]
s_nop 3
v_wmma_f16_16x16x16_f16 v[24:31], v[16:23], v[8:15], v[24:31] ; expect: hazard, needs v_nop

; targets: gfx1201
; case: the index of a sparse WMMA
v_wmma_f16_16x16x16_f16 v[16:19], v[0:3], v[4:7], v[16:19]
v_swmmac_f16_16x16x32_f16 v[20:23], v[0:3], v[4:11], v16 ; expect: hazard, needs v_nop

; case: the priority
s_setprio 1
s_getreg_b32 s0, hwreg(4) ; expect: hazard, needs s_nop 0
