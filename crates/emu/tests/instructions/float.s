; NaNs, denormals, rounding and the output modifiers.

; on gfx942 gfx1100 gfx1201 gfx1100/64 gfx1201/64
v_mov_b32 v1, 0x7f800001
v_mov_b32 v2, 0xffc00002
v_mov_b32 v3, 0x7f800000
v_add_f32 v4, v1, v2                    ; expect v4 = 0x7fc00001
v_mul_f32 v4, v2, v1                    ; expect v4 = 0xffc00002
v_fma_f32 v4, 1.0, v1, v2               ; expect v4 = 0x7fc00001
v_fma_f32 v4, v2, v1, v1                ; expect v4 = 0xffc00002
v_sub_f32 v4, v3, v3                    ; expect v4 = 0xffc00000
v_mul_f32 v4, 0, v3                     ; expect v4 = 0xffc00000
v_add_f32 v4, v1, 0 clamp               ; expect v4 = 0
v_add_f32 v4, -|v3|, 0 clamp            ; expect v4 = 0
v_add_f32 v4, 2.0, -0.5 clamp           ; expect v4 = 1.0
v_cvt_i32_f32 v4, v1                    ; expect v4 = 0
v_cvt_i32_f32 v4, v3                    ; expect v4 = 0x7fffffff
v_cvt_u32_f32 v4, -1.0                  ; expect v4 = 0
v_mov_b32 v5, 0x80000001
v_fract_f32 v4, v5                      ; expect v4 = 0x3f7fffff
v_frexp_exp_i32_f32 v4, v5              ; expect v4 = -148
v_frexp_mant_f32 v4, v5                 ; expect v4 = -0.5
v_ldexp_f32 v4, v5, 64                  ; expect v4 = 0x95000000
v_rcp_f32 v4, v5                        ; expect v4 = 0xff800000
v_sqrt_f32 v4, v5                       ; expect v4 = 0x80000000
v_log_f32 v4, -1.0                      ; expect v4 = 0xffc00000
v_exp_f32 v4, 0xc3020000                ; expect v4 = 0
v_sin_f32 v4, 0x3e800000                ; expect v4 = 1.0
v_cos_f32 v4, 0.5                       ; expect v4 = -1.0
v_sin_f32 v4, v3                        ; expect v4 = 0xffc00000

; In IEEE mode a signalling NaN wins, and a quiet one loses.
; on gfx942 gfx1100
v_mov_b32 v1, 0x7f800001
v_mov_b32 v2, 0x7fc00002
v_mov_b32 v3, 0x80000000
v_max_f32 v4, 1.0, v1                   ; expect v4 = 0x7fc00001
v_max_f32 v4, 1.0, v2                   ; expect v4 = 1.0
v_max_f32 v4, 0, v3                     ; expect v4 = 0
v_min_f32 v4, 0, v3                     ; expect v4 = 0x80000000
v_med3_f32 v4, 2.0, v2, 1.0             ; expect v4 = 1.0
v_med3_f32 v4, 4.0, 1.0, 2.0            ; expect v4 = 2.0
v_add_f32 v4, 1.0, 1.0 mul:2            ; expect v4 = 2.0
s_setreg_imm32_b32 hwreg(HW_REG_MODE, 8, 2), 0
v_max_f32 v4, 1.0, v1                   ; expect v4 = 1.0
v_add_f32 v4, v2, 0 clamp               ; expect v4 = 0x7fc00002
s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 2), 0
v_add_f32 v4, 1.0, 1.0 mul:2            ; expect v4 = 4.0
v_mul_f32 v4, v3, 1.0 div:2             ; expect v4 = 0

; on gfx1201
v_mov_b32 v1, 0x7f800001
v_max_num_f32 v4, 1.0, v1               ; expect v4 = 1.0
v_max_num_f32 v4, v1, v1                ; expect v4 = 0x7fc00001
v_maximum_f32 v4, 1.0, v1               ; expect v4 = 0x7fc00001
v_minimummaximum_f32 v4, 1.0, 4.0, 2.0  ; expect v4 = 2.0
v_add_f32 v4, 1.0, 1.0 mul:4            ; expect v4 = 8.0
s_mov_b32 exec_lo, 0
s_mov_b32 s1, 2.0
s_fmac_f32 s1, 4.0, 0.5                 ; expect s1 = 4.0
s_cvt_f16_f32 s2, s1                    ; expect s2 = 0x4400
s_cvt_hi_f32_f16 s2, 0x3c000000         ; expect s2 = 1.0
s_cmp_lt_f32 1.0, s1                    ; expect src_scc = 1
s_cmp_nlt_f32 1.0, s1                   ; expect src_scc = 0
v_s_rsq_f32 s2, s1                      ; expect s2 = 0.5

; The four denormal modes, then the three directed roundings.
; on gfx942 gfx1100 gfx1201
v_mov_b32 v1, 0x00400000
v_mov_b32 v2, 0x00800000
v_add_f32 v4, v1, v1                    ; expect v4 = 0x00800000
v_mul_f32 v4, 0.5, v2                   ; expect v4 = 0x00400000
s_setreg_imm32_b32 hwreg(1, 4, 2), 1
v_add_f32 v4, v1, v1                    ; expect v4 = 0x00800000
v_mul_f32 v4, -0.5, v2                  ; expect v4 = 0x80000000
s_setreg_imm32_b32 hwreg(1, 4, 2), 2
v_add_f32 v4, v1, v1                    ; expect v4 = 0
v_mul_f32 v4, 0.5, v2                   ; expect v4 = 0x00400000
v_mov_b32 v4, v1                        ; expect v4 = 0x00400000
s_getreg_b32 s1, hwreg(1, 4, 4)         ; expect s1 = 14
s_setreg_imm32_b32 hwreg(1, 0, 8), 0xf5
v_add_f32 v4, 1.0, v2                   ; expect v4 = 0x3f800001
v_cvt_f32_u32 v4, 0x1000001             ; expect v4 = 0x4b800001
v_mov_b32 v3, 0
v_add_f64 v[4:5], 1.0, v[2:3]           ; expect v4 = 1
s_setreg_imm32_b32 hwreg(1, 0, 4), 10
v_fma_f32 v4, -1.0, v2, 1.0             ; expect v4 = 0x3f7fffff
v_sub_f32 v4, v2, v2                    ; expect v4 = 0x80000000
s_setreg_imm32_b32 hwreg(1, 0, 4), 15
v_mov_b32 v3, 0x7f7fffff
v_mul_f32 v4, 2.0, v3                   ; expect v4 = 0x7f7fffff

; What hardware-confirmed tests show of v_div_scale_f32.
; on gfx1100
v_mov_b32 v1, 0x00800000
v_div_scale_f32 v4, vcc_lo, v1, 1.0, v1 ; expect v4 = 0x20800000
                                        ; expect vcc_lo = -1
v_div_scale_f32 v4, s1, 1.0, 0, 1.0     ; expect v4 = 0xffc00000
                                        ; expect s1 = -1
v_div_scale_f32 v4, s1, 1.0, 2.0, 1.0   ; expect s1 = 0

; gfx942's 8-bit floats have a bias one greater than gfx12's.
; on gfx942
v_mov_b32 v1, 0x11223344
v_cvt_pk_fp8_f32 v1, 1.0, -2.0 op_sel:[0,0,1] ; expect v1 = 0xc8403344
v_cvt_f32_fp8_sdwa v2, v1 src0_sel:BYTE_3     ; expect v2 = -2.0
; on gfx1201
v_mov_b32 v1, 0x11223344
v_cvt_pk_fp8_f32 v1.h, 1.0, -2.0        ; expect v1 = 0xc0383344
v_cvt_f32_fp8 v2, v1 byte_sel:2         ; expect v2 = 1.0
v_cvt_pk_f32_fp8 v[2:3], v1.h           ; expect v3 = -2.0
v_cvt_sr_fp8_f32 v1, 1.0, 0 byte_sel:1  ; expect v1 = 0xc0383844
