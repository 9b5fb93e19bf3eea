; Loads that transpose, convert or go to LDS, and the other rare memory instructions.

; Element i of LDS holds i.
; on gfx950
v_lshlrev_b32 v1, 3, v0
s_mov_b32 s2, 0x40004
v_mul_lo_u32 v2, v0, s2
v_add_u32 v3, 0x30002, v2
v_add_u32 v2, 0x10000, v2
ds_write_b64 v1, v[2:3]
ds_read_b64_tr_b16 v[4:5], v1           ; expect v4[0 5 21] = 0x100000 0x150005 0x550045
                                        ; expect v5[5] = 0x350025
v_and_b32 v2, 31, v0
s_mov_b32 s2, 0x08080808
v_mul_lo_u32 v2, v2, s2
v_add_u32 v3, 0x07060504, v2
v_add_u32 v2, 0x03020100, v2
ds_write_b64 v1, v[2:3]
ds_read_b64_tr_b8 v[4:5], v1            ; expect v4[9 18] = 0x39291909 0xb2a29282
                                        ; expect v5[9] = 0x79695949
v_mov_b32 v2, 0x76543210
v_and_b32 v3, 15, v0
ds_write_b64 v1, v[2:3]
ds_read_b64_tr_b4 v[4:5], v1            ; expect v4[3 8] = 0x33333333 0x76543210
                                        ; expect v5[8 9] = 0xfedcba98 0
v_lshlrev_b32 v1, 4, v0
v_lshlrev_b32 v2, 30, v0
v_bfe_u32 v3, v0, 2, 2
v_mov_b32 v4, 0
ds_write_b96 v1, v[2:4]
ds_read_b96_tr_b6 v[6:8], v1            ; expect v6[4 5] = 0 0x440c2040
; on gfx1201 gfx1250
v_lshlrev_b32 v1, 4, v0
v_mul_lo_u32 v4, v0, 0x80008
v_add_nc_u32 v7, 0x70006, v4
v_add_nc_u32 v6, 0x50004, v4
v_add_nc_u32 v5, 0x30002, v4
v_add_nc_u32 v4, 0x10000, v4
global_store_b128 v1, v[4:7], s[92:93]
global_load_tr_b128 v[4:7], v1, s[92:93] ; expect v4[1 10] = 0x90001 0x4a0042
                                        ; expect v7[1] = 0x390031
v_lshlrev_b32 v1, 3, v0
v_mul_lo_u32 v2, v0, 0x08080808
v_add_nc_u32 v3, 0x07060504, v2
v_add_nc_u32 v2, 0x03020100, v2
global_store_b64 v1, v[2:3], s[92:93]
global_load_tr_b64 v[4:5], v1, s[92:93] ; expect v4[1 9] = 0x19110901 0x39312921
                                        ; expect v5[1] = 0x59514941

; A lane that loads three dwords into LDS has room for four.
; on gfx950
v_lshlrev_b32 v1, 2, v0
global_store_dword v1, v0, s[92:93]
v_lshlrev_b32 v2, 4, v0
s_mov_b32 m0, 0
global_load_lds_dwordx4 v1, s[92:93]
v_add_u32 v1, 40, v1
global_load_lds_dwordx3 v1, s[92:93]
ds_read_b128 v[4:7], v2                 ; expect v6[0 7] = 12 19
                                        ; expect v7[0 7] = 3 10

; on gfx1250
global_store_b32 v0, v0, s[92:93] scale_offset
s_add_nc_u64 s[2:3], s[92:93], 40
v_mov_b32 v1, -3
global_load_b32 v2, v1, s[2:3] scale_offset ; expect v2 = 7
s_mov_b32 s4, 2
s_load_b64 s[4:5], s[92:93], s4 scale_offset ; expect s4 = 4
; A lane that points beyond LDS loads nothing.
v_lshlrev_b32 v1, 2, v0
v_sub_nc_u32 v2, 124, v1
v_writelane_b32 v1, 0x7000000, 0
v_writelane_b32 v2, 0x7ffffff0, 0
global_load_async_to_lds_b32 v2, v1, s[92:93]
v_lshlrev_b32 v1, 2, v0
global_store_async_from_lds_b32 v1, v1, s[92:93]
global_load_b32 v3, v1, s[92:93]        ; expect v3[0 30] = 31 1
; A buffer's size begins at bit 57 of its resource, and counts bytes.
s_mov_b32 s4, s92
s_or_b32 s5, s93, 8 << 25
s_mov_b64 s[6:7], 0
buffer_load_b32 v3, v1, s[4:7], null offen ; expect v3[1 2] = 30 0
s_buffer_load_b64 s[8:9], s[4:7], 4     ; expect s8 = 30
                                        ; expect s9 = 0
; The flat address of scratch holds the lane.
scratch_store_b32 off, v0, off offset:8
v_mov_b32 v2, 8
v_lshlrev_b32 v3, 20, v0
v_add_nc_u64 v[2:3], src_flat_scratch_base_lo, v[2:3]
flat_load_b32 v4, v[2:3]                ; expect v4[0 9] = 0 9

; A tile of 4 by 3 dwords, of a tensor of 3 by 2 with rows 10 apart. LDS gets 2 dwords of padding after every 4.
; on gfx1250
v_add_nc_u32 v1, 100, v0
global_store_b32 v0, v1, s[92:93] scale_offset
v_lshlrev_b32 v2, 2, v0
v_mov_b32 v3, -1
ds_store_b32 v2, v3
s_mov_b64 s[0:1], 1
s_mov_b32 s2, s92
s_or_b32 s3, s93, 1 << 31
s_mov_b32 s4, 2 << 16 | 1 << 20 | 1 << 22 | 1 << 25
s_mov_b32 s5, 3 << 16
s_mov_b32 s6, 2 << 16
s_mov_b32 s7, 4 << 16
s_mov_b32 s8, 3
s_mov_b32 s9, 10
s_mov_b64 s[10:11], 0
tensor_load_to_lds s[0:3], s[4:11]
ds_load_b32 v3, v2                      ; expect v3[0 2 3 4 6 8 9 12 16] = 100 102 0 -1 110 112 0 0 -1
s_mov_b32 s1, 4
tensor_store_from_lds s[0:3], s[4:11]
global_load_b32 v3, v2, s[92:93]        ; expect v3[0 2 3 11 13 20] = 101 0 103 110 113 120
; Gathering rows 1 and 0, and then counting down a barrier in LDS.
s_mov_b64 s[0:1], 1
s_bitset1_b32 s0, 31
s_mov_b32 s4, 2 << 16 | 1 << 18
s_or_b32 s5, s5, 64
s_mov_b32 s8, 2
s_mov_b64 s[12:13], 1
s_mov_b64 s[14:15], 0
v_mov_b32 v4, 0
v_mov_b32 v5, 5
ds_store_b64 v4, v[4:5] offset:512
tensor_load_to_lds s[0:3], s[4:11], s[12:15], s[12:15]
ds_load_b32 v3, v2                      ; expect v3[1 4] = 110 101
ds_load_b32 v3, v4 offset:512           ; expect v3 = 0xe0000005
s_mov_b32 s0, 1
s_mov_b32 s7, -1
s_mov_b32 s8, -1
tensor_load_to_lds s[0:3], s[4:11]      ; expect fault: a tile of over 16 MiB

; on gfx1201 gfx1250
v_lshlrev_b32 v1, 7, v0
v_mov_b32 v10, 1
v_mov_b32 v11, 2
v_mov_b32 v41, v0
s_mov_b32 m0, 0x80000001
global_store_block v1, v[10:41], s[92:93]
v_mov_b32 v50, 7
s_mov_b32 m0, 0x80000002
global_load_block v[50:81], v1, s[92:93] ; expect v50 = 7
                                        ; expect v51 = 0
                                        ; expect v81[9] = 9

; on gfx942 gfx908 gfx1012/64
s_mov_b64 s[2:3], 5
s_store_dwordx2 s[2:3], s[92:93], 8
s_atomic_add s2, s[92:93], 8 glc        ; expect s2 = 5
s_mov_b32 s2, 3
s_mov_b32 s3, 10
s_atomic_cmpswap s[2:3], s[92:93], 8 glc ; expect s2 = 10
s_mov_b64 s[4:5], s[92:93]
s_mov_b64 s[6:7], 16
s_buffer_store_dwordx2 s[2:3], s[4:7], 12
s_load_dwordx4 s[8:11], s[92:93], 8     ; expect s8 = 3
                                        ; expect s9 = 10
                                        ; expect s10 = 0

; on gfx908 gfx1012/64
v_lshlrev_b32 v1, 2, v0
ds_write_b32 v1, v0
ds_write_b32 v1, v1 offset:256
ds_add_src2_u32 v1 offset:64
ds_read_b32 v2, v1                      ; expect v2[3] = 15
; on gfx1030
v_mov_b32 v1, 0
v_cvt_f32_u32 v2, v0
global_atomic_fmax v1, v2, s[92:93]
global_load_dword v2, v1, s[92:93]      ; expect v2 = 31.0
; on gfx942 gfx1201
v_lshlrev_b32 v1, 3, v0
v_mov_b32 v2, 1
v_mov_b32 v3, 0x80000002
ds_write_b64 v1, v[0:1]
ds_condxchg32_rtn_b64 v[4:5], v1, v[2:3] ; expect v5[3] = 24
ds_read_b64 v[4:5], v1                  ; expect v4[3] = 3
                                        ; expect v5 = 2

; Formats, from the instruction or from the resource. An element is in range as a whole, or not at all.
; on gfx942
v_lshlrev_b32 v1, 2, v0
v_mov_b32 v2, 0xff803300
global_store_dword v1, v2, s[92:93]
s_mov_b64 s[4:5], s[92:93]
s_mov_b32 s6, 12
s_mov_b32 s7, 10 << 15 | 5 << 12 | 1 << 6 | 5 << 3 | 6 ; 8_8_8_8 SINT, read as Z, Y, 1, 0
buffer_load_format_xyzw v[4:7], v1, s[4:7], 0 offen ; expect v4[0 3] = -128 0
                                        ; expect v5[0] = 0x33
                                        ; expect v6 = 1
tbuffer_load_format_xyzw v[4:7], v1, s[4:7], 0 format:[BUF_DATA_FORMAT_8_8_8_8] offen ; expect v5[0] = 0.2
                                        ; expect v7[0] = 1.0
tbuffer_load_format_x v4, v1, s[4:7], 0 format:[BUF_DATA_FORMAT_32_32,BUF_NUM_FORMAT_UINT] offen ; expect v4[1 2] = 0xff803300 0
; on gfx1030 gfx1100 gfx1201
v_lshlrev_b32 v1, 2, v0
s_mov_b64 s[4:5], s[92:93]
s_mov_b32 s6, 256
s_mov_b32 s7, 0x30020000
s_mov_b32 s8, 0
v_mov_b32 v4, -4.0
v_mov_b32 v5, 0.5
v_mov_b32 v6, 1.0
tbuffer_store_format_xy v[4:5], v1, s[4:7], s8 format:[BUF_FMT_16_16_SNORM] offen
global_load_dword v2, v1, s[92:93]      ; expect v2 = 0x40008001
tbuffer_load_format_d16_xy v2, v1, s[4:7], s8 format:[BUF_FMT_16_16_SNORM] offen ; expect v2 = 0x3800bc00
tbuffer_store_format_xyz v[4:6], v1, s[4:7], s8 format:[BUF_FMT_10_11_11_FLOAT] offen
global_load_dword v2, v1, s[92:93]      ; expect v2 = 0x781c0000
tbuffer_load_format_xyz v[7:9], v1, s[4:7], s8 format:[BUF_FMT_10_11_11_FLOAT] offen ; expect v8 = 0.5
                                        ; expect v9 = 1.0
