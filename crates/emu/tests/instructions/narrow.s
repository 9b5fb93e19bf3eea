; Halves and bytes of registers: op_sel, true16, SDWA, packed math and dot products.

; on gfx942
v_mov_b32 v1, 0x40003c00
v_mov_b32 v2, -1
v_add_f16 v2, v1, v1                    ; expect v2 = 0x4000
v_mov_b32 v2, -1
v_add_u16 v2, -1, v1                    ; expect v2 = 0x3bff
v_mov_b32 v2, -1
v_fma_f16 v2, v1, v1, v1 op_sel:[1,1,0,0] ; expect v2 = 0xffff4500
v_mad_i16 v2, v1, 4, 0 op_sel:[0,0,0,1] clamp ; expect v2 = 0x7fff4500
v_mov_b32 v3, 0x80ff7f01
v_mov_b32 v2, 0x11111111
v_add_u32_sdwa v2, sext(v3), v3 dst_sel:DWORD src0_sel:BYTE_3 src1_sel:BYTE_2 ; expect v2 = 127
v_mov_b32_sdwa v2, v3 dst_sel:BYTE_1 dst_unused:UNUSED_SEXT src0_sel:BYTE_3   ; expect v2 = 0xffff8000
v_mov_b32_sdwa v2, v3 dst_sel:BYTE_2 dst_unused:UNUSED_PRESERVE src0_sel:BYTE_0 ; expect v2 = 0xff018000
v_mul_f16_sdwa v2, -v1, v1 dst_sel:WORD_1 dst_unused:UNUSED_PAD src0_sel:WORD_1 src1_sel:WORD_1 ; expect v2 = 0xc4000000
v_cmp_eq_u32_sdwa s[2:3], v0, v3 src0_sel:DWORD src1_sel:BYTE_0 ; expect s2 = 2
v_mov_b32 v4, 1.0
v_mov_b32 v5, 2.0
v_pk_fma_f32 v[4:5], v[4:5], 4.0, v[4:5] op_sel:[1,0,0] op_sel_hi:[0,0,1] neg_hi:[0,0,1] ; expect v4 = 9.0
                                        ; expect v5 = 2.0
v_pk_mov_b32 v[4:5], v[4:5], v[4:5] op_sel:[1,0] ; expect v5 = 9.0
v_dot4_i32_i8 v2, v3, v3, 1             ; expect v2 = 32516

; on gfx1100 gfx1201 gfx1100/64
v_mov_b32 v1, 0x40003c00
v_mov_b32 v2, -1
v_add_f16 v2.l, v1.h, v1.l              ; expect v2 = 0xffff4200
v_mov_b16 v2.h, v1.l                    ; expect v2 = 0x3c004200
v_fmac_f16 v2.h, v1.h, v1.h             ; expect v2 = 0x45004200
v_swap_b16 v2.l, v2.h                   ; expect v2 = 0x42004500
v_sub_nc_u16 v2.l, v1.l, v1.h clamp     ; expect v2 = 0x42000000
v_ashrrev_i16 v2.h, 17, -4              ; expect v2 = 0xfffe0000
v_cvt_f32_f16 v2, -v1.h                 ; expect v2 = -2.0
v_mov_b32 v3, 0x80ff7f01
v_dot4_i32_iu8 v2, v3, v3, 0 neg_lo:[1,0,0] ; expect v2 = -509
v_dot2_f16_f16 v2.l, v1, v1, v1.h       ; expect v2 = 0xffff4700

; on gfx942 gfx1100 gfx1201 gfx1201/64
v_mov_b32 v1, 0x40003c00
v_pk_add_f16 v2, v1, v1 op_sel:[1,0] neg_hi:[0,1] ; expect v2 = 0x00004200
v_pk_mul_f16 v2, v1, 2.0 op_sel_hi:[1,0] ; expect v2 = 0x44004000
v_pk_mul_f16 v2, v1, 2.0                ; expect v2 = 0x00004000
v_pk_add_i16 v2, v1, v1 clamp           ; expect v2 = 0x7fff7800
v_pk_sub_u16 v2, v1, -1                 ; expect v2 = 0x40013c01
v_fma_mix_f32 v2, v1, -|v1|, 0.5 op_sel:[1,0,0] op_sel_hi:[1,1,0] ; expect v2 = -1.5
v_fma_mixhi_f16 v1, v1, 4.0, 0 op_sel_hi:[1,0,0] ; expect v1 = 0x44003c00
v_dot2_f32_f16 v2, v1, v1, 1.0          ; expect v2 = 18.0
v_mov_b32 v3, 0x7f000000
v_cvt_pkrtz_f16_f32 v2, v3, -1.0        ; expect v2 = 0xbc007bff
v_mov_b32 v3, 0x80ff7f01
v_mov_b32 v4, 0x0d0c0904
v_perm_b32 v2, v1, v3, v4               ; expect v2 = 0xff00ff00

; on gfx1100 gfx1201
v_mov_b32 v1, 0x11112222
v_mov_b16 v1.l, v1.h                    ; expect v1 = 0x11111111
v_mov_b32 v2, 0x33334444
v_mov_b16 v1.h, v2.h                    ; expect v1 = 0x33331111
v_mov_b32 v3, 0x00040001
v_alignbit_b32 v4, v1, v2, v3.h         ; expect v4 = 0x13333444
v_alignbyte_b32 v4, v1, v2, v3.h        ; expect v4 = 0x33334444

; clang folds swaps, splats and the negation of a half into integer instructions too.
; on gfx908 gfx1012/64 gfx1030
v_mov_b32 v1, 0x00030002
v_mov_b32 v3, 0x00640001
v_dot2_i32_i16 v2, v1, v3, 0            ; expect v2 = 302
v_dot2_i32_i16 v2, v1, 1, 0 op_sel_hi:[1,0,1] ; expect v2 = 5
v_dot2_u32_u16 v2, v1, v3, 7 op_sel:[0,1,0] op_sel_hi:[1,0,1] clamp ; expect v2 = 210
v_dot2_u32_u16 v2, v1, v3, 0 neg_lo:[1,0,0] ; expect v2 = 33070
v_mov_b32 v1, 0x40003c00
v_dot2_f32_f16 v2, v1, v1, 1.0 clamp    ; expect v2 = 1.0

; on gfx942 gfx1030 gfx1100 gfx1201
v_mov_b32 v1, 0x00030002
v_pk_add_u16 v2, v1, v1 op_sel_hi:[0,1] neg_lo:[1,0] neg_hi:[1,0] ; expect v2 = 0x80058004
v_pk_max_i16 v2, v1, 1 op_sel_hi:[1,0] neg_hi:[1,0] ; expect v2 = 0x00010002
v_cvt_pkrtz_f16_f32_e64 v2, 2.0, -1.0 clamp ; expect v2 = 0x00003c00
v_cvt_pkrtz_f16_f32_e64 v2, 0.5, 4.0 clamp ; expect v2 = 0x3c003800
