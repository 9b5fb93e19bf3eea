; Floats of 8, 6 and 4 bits, their scales, and bfloat16.

; A scale counts by its exponent alone. It multiplies what is widened, and divides what is narrowed.
; on gfx950
v_mov_b32 v1, 0xf7c13840
v_mov_b32 v2, 0x40e00000                ; 7.0, which scales by 4
v_cvt_f32_fp8 v3, v1                    ; expect v3 = 2.0
v_cvt_scalef32_f32_fp8 v3, v1, v2 op_sel:[1,0,0] ; expect v3 = 4.0
v_cvt_scalef32_pk_f32_fp4 v[4:5], v1, v2 op_sel:[1,1,0] ; expect v4 = 24.0
                                        ; expect v5 = -24.0
v_cvt_scalef32_pk_bf16_fp4 v3, v1, v2 op_sel:[0,1,0] ; expect v3 = 0xc1004000
v_cvt_scalef32_pk_f16_bf8 v3, v1, v2    ; expect v3 = 0x40004800
v_mov_b32 v3, -1
v_cvt_scalef32_f16_fp8 v3, v1, v2 op_sel:[0,0,1] ; expect v3 = 0x4800ffff
v_mov_b32 v3, -1
v_mov_b32 v4, 0x41200000                ; 10.0, a tie between 2 and 3
v_mov_b32 v5, 0xc4000000
v_cvt_scalef32_pk_fp4_f32 v3, v4, v5, v2 op_sel:[0,0,1,0] ; expect v3 = 0xfffff4ff
v_cvt_scalef32_pk_fp8_f32 v3, v4, v5, v2 op_sel:[0,0,0,1] ; expect v3 = 0xf042f4ff
v_mov_b32 v6, 0x80000000
v_cvt_scalef32_sr_pk_fp4_f32 v3, v[4:5], v6, v2 ; expect v3 = 0xf042f4f5
v_mov_b32 v2, 0x7f800000
v_cvt_scalef32_f32_fp8 v3, v1, v2       ; expect v3 = 0xffc00000
v_cvt_scalef32_f32_fp8 v3, v1, 0        ; expect v3 = 0x00800000

; Six-bit elements cross the ends of registers.
; on gfx950
v_mov_b32 v2, 0xc0000208                ; 1.0, 1.0, and the low bits of the sixth
v_mov_b32 v3, 0xf
v_mov_b32 v4, 0
v_mov_b32 v5, 0
v_mov_b32 v6, 0
v_mov_b32 v7, 0x7c000000
v_cvt_scalef32_pk32_f32_fp6 v[10:41], v[2:7], 2.0 ; expect v11 = 2.0
                                        ; expect v15 = -15.0
                                        ; expect v41 = 15.0
v_cvt_scalef32_pk32_f16_bf6 v[42:57], v[2:7], 1.0 ; expect v44 = 0xcf000000
v_cvt_scalef32_pk32_bf6_f16 v[60:65], v[42:57], 1.0 ; expect v60 = 0xc0000208
                                        ; expect v61 = 0xf
                                        ; expect v65 = 0x7c000000
v_cvt_scalef32_2xpk16_fp6_f32 v[60:65], v[10:25], v[26:41], 2.0 ; expect v60 = 0x8008
                                        ; expect v61 = 0xf0000000
                                        ; expect v62 = 3

; on gfx950 gfx1250
v_mov_b32 v1, 0x3f818000
v_mov_b32 v2, 0xbf808000
v_cvt_pk_bf16_f32 v3, v1, v2            ; expect v3 = 0xbf803f82
v_cvt_pk_f16_f32 v4, v1, v2             ; expect v4 = 0xbc043c0c
v_prng_b32 v4, v2                       ; expect v4 = 0x7f0100c5
; on gfx950
v_mov_b32 v1, 0x3f804000                ; a quarter of the way to the next bfloat16
v_lshlrev_b32 v2, 26, v0
v_mov_b32 v3, 0
v_cvt_sr_bf16_f32 v3, v1, v2 op_sel:[0,0,1] ; expect v3[0 47 48] = 0x3f800000 0x3f800000 0x3f810000
v_cvt_f32_bf16_sdwa v4, v3 src0_sel:WORD_1 ; expect v4[0] = 1.0

; on gfx1250
v_mov_b32 v1, 0x40403f80                ; 1.0 and 3.0
v_pk_fma_bf16 v2, v1, v1, v1 neg_hi:[0,0,1] ; expect v2 = 0x40c04000
v_pk_add_bf16 v2, v1, 1.0 op_sel_hi:[1,0] ; expect v2 = 0x40804000
v_pk_add_bf16 v2, v1, 1.0 op_sel:[0,1]  ; expect v2 = 0x40804000
v_rcp_bf16 v2.l, v1.h                   ; expect v2 = 0x40803eab
v_fma_mix_f32_bf16 v2, v1, v1, 0.5 op_sel:[1,1,0] op_sel_hi:[1,1,0] ; expect v2 = 9.5
v_tanh_f32 v2, -0.5                     ; expect v2 = 0xbeec9a9f
v_mov_b32 v1, 0xc4003c00
v_mov_b32 v2, 0
v_cvt_pk_fp8_f16 v2.h, v1               ; expect v2 = 0xc8380000
v_cvt_pk_f16_fp8 v3, v2.h               ; expect v3 = 0xc4003c00
v_cvt_f16_fp8_e64 v3.l, v2 byte_sel:3   ; expect v3 = 0xc400c400
v_cvt_pk_fp8_f32 v2.l, 1.0, 4.0 clamp   ; expect v2 = 0xc8388878
v_cvt_f32_fp8_e64 v3, v2 byte_sel:1 clamp ; expect v3 = 4.0
; Both halves of the wave take their scales from one half.
v_mov_b32 v1, 0x72222222
v_add_nc_u32 v2, 0x7b7c7e7f, v0
v_cvt_scale_pk8_f32_fp4 v[4:11], v1, v2 ; expect v4[0 1 17] = 1.0 2.0 0.5
                                        ; expect v11[0] = 6.0
v_cvt_scale_pk8_f32_fp4 v[4:11], v1, v2 scale_sel:3 ; expect v4[0 16] = 0.125 0.0625
v_cvt_scalef32_pk8_fp4_f32 v3, v[4:11], 0x3e000000 ; expect v3[0 16] = 0x72222222 0x51111111

; on gfx1201
v_mov_b32 v1, 0x38383838
v_mov_b32 v3, -2.0
v_dot4_f32_fp8_fp8 v2, v1, v1, v3       ; expect v2 = 2.0
v_dot4_f32_fp8_fp8 v2, v1, v1, v3 neg_hi:[0,0,1] ; expect v2 = 6.0
v_dot4_f32_fp8_fp8 v2, v1, v1, v3 neg_lo:[0,0,1] neg_hi:[0,0,1] ; expect v2 = 2.0
