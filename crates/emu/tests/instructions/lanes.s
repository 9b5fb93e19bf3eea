; Masks, moves between lanes, and registers that are chosen at run time.

; on gfx942
v_mov_b32 v1, -1
v_mov_b32_dpp v1, v0 row_shr:2 row_mask:0x7 bank_mask:0xd ; expect v1[1 2 4 18 63] = -1 0 -1 16 -1
v_mov_b32_dpp v1, v0 row_shl:1 bound_ctrl:1 ; expect v1[0 15 62] = 1 0 63
v_mov_b32_dpp v1, v0 wave_ror:1         ; expect v1[0 32] = 63 31
v_mov_b32_dpp v1, v0 row_bcast:15 row_mask:0xa ; expect v1[16 32 48] = 15 31 47
v_add_u32_dpp v1, v0, v0 row_bcast:31 row_mask:0xc ; expect v1[40] = 71
v_mov_b32 v2, v0
v_mov_b32 v3, v0
v_mov_b64_dpp v[2:3], v[2:3] row_newbcast:3 ; expect v3[0 63] = 3 51
s_mov_b64 exec, -3
v_mov_b32 v1, 9
v_mov_b32_dpp v1, v0 quad_perm:[1,0,3,2] ; expect v1[0 2] = 9 3
v_cmpx_gt_u32 s[2:3], 4, v0             ; expect exec_lo = 13
                                        ; expect s2 = 13
s_mov_b32 s1, 2
s_set_gpr_idx_on s1, gpr_idx(DST)
v_mov_b32 v4, 77
s_set_gpr_idx_off                       ; expect v6[0] = 77
s_set_gpr_idx_on s1, gpr_idx(SRC1)
v_add_u32 v1, v0, v4
s_set_gpr_idx_off                       ; expect v1[3] = 80
v_accvgpr_write_b32 a1, v0
v_accvgpr_read_b32 v1, a1               ; expect v1[3] = 3
s_set_gpr_idx_on s1, gpr_idx(DST)
v_accvgpr_write_b32 a3, 9
s_set_gpr_idx_off
v_accvgpr_read_b32 v1, a5               ; expect v1[3] = 9
s_set_gpr_idx_on s1, gpr_idx(SRC0)
v_accvgpr_read_b32 v2, a3
s_set_gpr_idx_off                       ; expect v2[3] = 9

; on gfx942
v_cvt_f32_u32 v1, v0
v_mov_b32 v2, 1.0
v_mfma_f32_4x4x1_16b_f32 v[4:7], v1, v2, 0 cbsz:1 abid:1 ; expect v6[0 4 8 63] = 6.0 6.0 14.0 62.0
v_mfma_f32_4x4x1_16b_f32 v[4:7], v1, v2, 0 cbsz:4 abid:2 ; expect v5 = 9.0

; on gfx1100/64
.long 0x7e0202fa, 0xff094200            ; expect v1[0 15 17 63] = 0 0 16 48

; on gfx1100/64
.long 0x7e0202fa, 0xff093000            ; expect fault: this DPP control

; on gfx1100 gfx1201 gfx1100/64 gfx1201/64
v_mov_b32_dpp v1, v0 row_xmask:5        ; expect v1[0 17] = 5 20
v_mov_b32_dpp v1, v0 dpp8:[7,6,5,4,3,2,1,1] ; expect v1[0 15] = 7 9
s_mov_b32 s1, 0x01234567
v_permlanex16_b32 v1, v0, s1, -1        ; expect v1[0 8 17] = 23 31 6
s_mov_b32 exec_lo, -3
v_mov_b32 v1, 9
v_mov_b32_dpp v1, v0 row_share:1        ; expect v1[0 16] = 9 17
v_mov_b32_dpp v1, v0 row_share:1 fi:1   ; expect v1[0] = 1
v_permlane16_b32 v1, v0, s1, s1         ; expect v1[5 6] = 2 1
v_permlane16_b32 v1, v0, s1, s1 op_sel:[0,1] ; expect v1[6] = 0
s_mov_b32 m0, 2
v_movreld_b32 v4, 77                    ; expect v6[0] = 77
v_movrels_b32 v1, v4                    ; expect v1[0] = 77
s_mov_b32 m0, 300
v_movrels_b32 v1, v4                    ; expect v1[5] = 5

; Both halves read before either writes.
; on gfx1100 gfx1201
v_mov_b32 v1, 10
v_mov_b32 v2, 20
v_dual_mov_b32 v1, v2 :: v_dual_add_nc_u32 v2, v1, v0 ; expect v1 = 20
                                        ; expect v2[3] = 13
s_mov_b32 vcc_hi, 7
v_cmp_gt_u32 vcc_lo, 2, v0              ; expect vcc_hi = 7
v_dual_cndmask_b32 v1, v1, v2 :: v_dual_mov_b32 v2, v0 ; expect v1[1 2] = 11 20

; Only gfx11 keeps a permutation within each half of a wave64.
; on gfx942 gfx1201/64
v_lshlrev_b32 v1, 2, v0
ds_bpermute_b32 v2, v1, v0 offset:132   ; expect v2[0 40] = 33 9
ds_permute_b32 v2, v1, v0 offset:132    ; expect v2[33 9] = 0 40
; on gfx1100/64
v_lshlrev_b32 v1, 2, v0
ds_bpermute_b32 v2, v1, v0 offset:132   ; expect v2[0 40] = 1 41
v_permlane64_b32 v2, v0                 ; expect v2[1 40] = 33 8

; on gfx942 gfx1100 gfx1201 gfx1100/64
ds_swizzle_b32 v1, v0 offset:0x401f     ; expect v1[1 20] = 17 4
ds_swizzle_b32 v1, v0 offset:0x801b     ; expect v1[4 6] = 7 5
ds_swizzle_b32 v1, v0 offset:0xc420     ; expect v1[0 5] = 31 4
ds_swizzle_b32 v1, v0 offset:0xe000     ; expect v1[1 3] = 16 24
v_mbcnt_lo_u32_b32 v1, -1, 0
v_mbcnt_hi_u32_b32 v1, -1, v1
v_xor_b32 v1, v1, v0                    ; expect v1 = 0
s_mov_b32 exec_lo, 0xf0
v_readfirstlane_b32 s1, v0              ; expect s1 = 4
v_readlane_b32 s1, v0, 9                ; expect s1 = 9
v_writelane_b32 v1, s1, 1               ; expect v1[0 1] = 0 9
v_lshlrev_b32 v1, 2, v0
ds_bpermute_b32 v1, v1, v0 offset:4     ; expect v1[1 4 7] = 9 5 0
