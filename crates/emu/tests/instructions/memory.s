; Memory: ranges, apertures, atomics and faults. LDS has 1 KiB, and scratch 64 bytes.

; on gfx942 gfx1100 gfx1201 gfx1100/64
v_lshlrev_b32 v1, 2, v0
ds_write_b32 v1, v0 offset:1000
ds_read_b32 v2, v1 offset:1000          ; expect v2[5 6] = 5 0
v_mov_b32 v3, -4
ds_read_b32 v2, v3 offset:1012          ; expect v2 = 2
ds_read2_b32 v[2:3], v1 offset0:251 offset1:250 ; expect v2[1] = 2
                                        ; expect v3[1] = 1
v_mov_b32 v3, 0
v_mov_b32 v4, 3
ds_write_b32 v3, v3
ds_inc_rtn_u32 v2, v3, v4               ; expect v2[0 3 4] = 0 3 0
s_mov_b64 s[2:3], src_shared_base
v_mov_b32 v4, v1
v_mov_b32 v5, s3
flat_load_dword v2, v[4:5] offset:1000  ; expect v2[4] = 4
s_mov_b64 s[2:3], src_private_base
v_mov_b32 v4, 9
v_mov_b32 v5, s3
flat_store_dword v[4:5], v1
scratch_load_sbyte v2, off, off offset:9 ; expect v2[1 31] = 4 124
scratch_store_dword off, v1, off offset:61 ; expect fault: outside the 64 bytes of scratch

; With error correction, a load of half a register clears the other half.
; on gfx942
v_mov_b32 v2, -1
v_mov_b32 v1, 0
ds_write_b32 v1, v2
ds_read_u8_d16_hi v2, v1                ; expect v2 = 0x00ff0000
; on gfx1100 gfx1201
v_mov_b32 v2, -1
v_mov_b32 v1, 0
ds_write_b32 v1, v2
ds_read_u8_d16_hi v2, v1                ; expect v2 = 0x00ffffff

; Each dword of a buffer access is checked by itself.
; on gfx942 gfx1100 gfx1201
s_mov_b64 s[4:5], s[92:93]
s_mov_b32 s6, 24
s_mov_b32 s7, 0x30020000
s_mov_b32 s8, 0
v_lshlrev_b32 v1, 4, v0
v_mov_b32 v4, 1
v_mov_b32 v5, 2
v_mov_b32 v6, 3
v_mov_b32 v7, 4
buffer_store_dwordx4 v[4:7], v1, s[4:7], s8 offen
s_load_dwordx2 s[2:3], s[92:93], 20     ; expect s2 = 2
                                        ; expect s3 = 0
buffer_load_dwordx2 v[2:3], v1, s[4:7], s8 offen offset:4 ; expect v2[0 1 2] = 2 2 0
                                        ; expect v3[0 1] = 3 0
s_mov_b32 s6, 8
s_buffer_load_dwordx2 s[2:3], s[4:7], 4 ; expect s2 = 2
                                        ; expect s3 = 0

; on gfx942
v_lshlrev_b32 v1, 2, v0
global_store_dword v1, v0, s[92:93]
s_mov_b32 m0, 512
global_load_lds_dword v1, s[92:93] offset:4
ds_read_b32 v2, v1 offset:516           ; expect v2[0 9] = 1 10
v_mov_b32 v1, 4
v_mov_b32 v2, 50
v_mov_b32 v3, 1
global_atomic_cmpswap v4, v1, v[2:3], s[92:93] sc0 ; expect v4[0 1] = 1 50
v_mov_b32 v1, 516
ds_cmpst_rtn_b32 v4, v1, v3, v2         ; expect v4[0 1] = 1 50
v_mov_b32 v1, 2
global_atomic_add v1, v2, s[92:93]      ; expect fault: not aligned

; on gfx1100 gfx1201
v_mov_b32 v1, 0
v_mov_b32 v2, 50
ds_store_b32 v1, v1
ds_cmpstore_rtn_b32 v4, v1, v2, v1      ; expect v4[0 1] = 0 50
ds_append v4                            ; expect v4 = 50
ds_load_b32 v4, v1                      ; expect v4 = 82

; on gfx942 gfx1100 gfx1201
v_lshlrev_b32 v1, 16, v0
global_load_dword v2, v1, s[92:93]      ; expect fault: outside every allocation
; on gfx942 gfx1100 gfx1201
s_mov_b64 s[2:3], 16
s_setpc_b64 s[2:3]                      ; expect fault: jumps to 0x10
; on gfx942 gfx1100 gfx1201
s_setpc_b64 s[92:93]                    ; expect fault: where there is no code
; on gfx942 gfx1100 gfx1201
s_trap 3
s_trap 2                                ; expect fault: trap 2
; on gfx942 gfx1100 gfx1201
s_branch 1
s_sethalt 1
s_movk_i32 s1, -2                       ; expect s1 = -2
s_sethalt 1                             ; expect fault: s_sethalt is not modelled
; on gfx942 gfx1100 gfx1201
.long 0xffffffff                        ; expect fault: illegal instruction

; A resource whose format is INVALID is unbound, whatever its size.
; on gfx908 gfx942 gfx1030 gfx1100 gfx1201
v_lshlrev_b32 v1, 2, v0
v_mov_b32 v2, 7
global_store_dword v1, v2, s[92:93]
s_mov_b64 s[4:5], s[92:93]
s_mov_b32 s6, 1024
s_mov_b32 s7, 0x30000000
s_mov_b32 s8, 0
buffer_load_dword v2, v1, s[4:7], s8 offen ; expect v2 = 0
buffer_store_dword v0, v1, s[4:7], s8 offen
s_mov_b32 s7, 0x30020000
buffer_load_dword v2, v1, s[4:7], s8 offen ; expect v2 = 7

; Compilers mask a lane with an address far beyond LDS.
; on gfx942 gfx1100
v_mov_b32 v1, 0x80000000
v_mov_b32 v2, 1
ds_read_b32 v2, v1                      ; expect v2 = 0
v_lshl_add_u32 v1, v0, 2, v1
ds_write_b32 v1, v0
