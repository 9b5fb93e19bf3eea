; Carries, 64-bit arithmetic, and the scalar ALU.

; Pairs of additions run as one step, unless the second reads what the first wrote.
; on gfx1100 gfx1201
s_mov_b32 s2, -2
s_mov_b32 s3, -1
v_mov_b32 v1, 0
v_add_co_u32 v2, vcc_lo, s2, v0
v_add_co_ci_u32 v3, null, s3, v1, vcc_lo ; expect v3[1 2] = -1 0
                                        ; expect vcc_lo = -4
v_add_co_u32 v2, vcc_lo, s2, v0
v_add_co_ci_u32 v3, vcc_lo, 5, v1, vcc_lo ; expect v3[1 2] = 5 6
                                        ; expect vcc_lo = 0
v_add_co_u32 v2, vcc_lo, s2, v0
v_add_co_ci_u32 v3, null, v2, v1, vcc_lo ; expect v3[1 5] = -1 4
v_add_co_u32 v2, s2, s2, v0
v_add_co_ci_u32 v3, null, s2, v1, s2    ; expect v3[0] = -4
v_add_co_u32 v2, vcc_lo, -2, v0 clamp   ; expect v2[0 9] = -2 -1

; on gfx942 gfx1100 gfx1201 gfx1201/64
v_mov_b32 v2, 0x80000001
v_mov_b32 v3, 0
v_lshlrev_b64 v[4:5], 0, v[2:3]         ; expect v5 = 0
v_lshlrev_b64 v[4:5], 32, v[2:3]        ; expect v5 = 0x80000001
v_lshlrev_b64 v[4:5], v0, v[2:3]        ; expect v5[1 31] = 1 0x40000000
v_bfe_i32 v4, v2, 28, 8                 ; expect v4 = -8
v_bfe_i32 v4, v2, 0, 0                  ; expect v4 = 0
v_mul_hi_i32_i24 v4, -2, v2             ; expect v4 = -1
v_med3_i32 v4, v0, 3, 5                 ; expect v4[0 4 9] = 3 4 5
s_add_i32 s1, 0x7fffffff, 1             ; expect src_scc = 1
s_addc_u32 s1, -1, 0                    ; expect s1 = 0
s_bfe_i32 s1, -16, 0x30003              ; expect s1 = -2
s_bfe_u32 s1, -1, 0x400004              ; expect s1 = 0x0fffffff
s_mov_b64 s[2:3], -2                    ; expect s3 = -1
s_flbit_i32_i64 s1, s[2:3]              ; expect s1 = 63
s_lshl2_add_u32 s1, 0x40000001, 1       ; expect s1 = 5
                                        ; expect src_scc = 1

; on gfx942 gfx1201/64
v_mad_i64_i32 v[4:5], s[2:3], v0, -1, 1 ; expect v5[1 2] = 0 -1

; The carry decides where to clamp, even if no register takes it.
; on gfx1030 gfx1100/64 gfx1201
v_add_co_u32 v1, null, v0, -3 clamp     ; expect v1[1 3 31] = -2 -1 -1
v_sub_co_u32 v1, null, v0, 3 clamp      ; expect v1[1 5] = 0 2

; Bit 27 of MODE turns on VGPR indexing on gfx9 only.
; on gfx1030 gfx1100 gfx1201
v_mov_b32 v1, 5
v_mov_b32 v3, 6
s_mov_b32 m0, 0x1002
s_setreg_imm32_b32 hwreg(1, 27, 1), 1
v_mov_b32 v2, v1                        ; expect v2 = 5
