; targets: gfx908 gfx942 gfx1030
; case: the threshold is too high, and the mistake is reported once
global_load_dword v1, v0, s[0:1]
global_load_dword v2, v0, s[2:3]
s_waitcnt vmcnt(1)
v_xor_b32 v3, v1, v2    ; expect: missing-wait read v2, needs s_waitcnt vmcnt(0)
v_xor_b32 v4, v2, v2

; case: the mend is the weakest wait that will do
global_load_dwordx2 v[2:3], v0, s[0:1]
global_load_dword v4, v0, s[0:1]
v_mov_b32 v3, 0         ; expect: missing-wait write v3, needs s_waitcnt vmcnt(1)

; case: the wrong counter
ds_read_b32 v1, v0
s_waitcnt vmcnt(0)
v_mov_b32 v2, v1        ; expect: missing-wait read v1, needs s_waitcnt lgkmcnt(0)

; case: scalar loads return in any order
s_load_dword s4, s[0:1], 0
s_load_dword s5, s[0:1], 4
s_waitcnt lgkmcnt(1)
s_mov_b32 s6, s4        ; expect: missing-wait read s4, needs s_waitcnt lgkmcnt(0)

; case: a younger scalar load proves nothing of LDS
ds_read_b32 v1, v0
s_load_dword s5, s[0:1], 4
s_waitcnt lgkmcnt(1)
v_mov_b32 v2, v1        ; expect: missing-wait read v1, needs s_waitcnt lgkmcnt(0)

; case: loads of one stream may share a register, and those of two may not
global_load_dword v1, v0, s[0:1]
global_load_dword v1, v0, s[2:3]
ds_read_b32 v1, v0      ; expect: missing-wait write v1, needs s_waitcnt vmcnt(0)

; case: a flat load needs both counters
flat_load_dword v2, v[0:1]
v_mov_b32 v3, v2        ; expect: missing-wait read v2, needs s_waitcnt vmcnt(0) lgkmcnt(0)

; case: halves are apart
ds_read_u16_d16 v1, v0
global_load_short_d16_hi v1, v0, s[0:1]
s_waitcnt lgkmcnt(0)
v_cvt_f32_f16 v2, v1
v_pk_add_f16 v3, v1, v0 op_sel_hi:[0,1]
global_store_short v0, v1, s[2:3]

; case: the high half is read
ds_read_u16_d16_hi v1, v0
v_pk_add_f16 v3, v1, v0 ; expect: missing-wait read v1, needs s_waitcnt lgkmcnt(0)

; case: an accumulator is read
ds_read_b32 v1, v0
v_fmac_f32 v1, v0, v0   ; expect: missing-wait read v1, needs s_waitcnt lgkmcnt(0)

; case: a branch reads VCC
s_load_dword vcc_lo, s[0:1], 0
s_cbranch_vccz 0        ; expect: missing-wait read vcc_lo, needs s_waitcnt lgkmcnt(0)

; case: a wave's own LDS accesses stay in order, but others need the wait
ds_write_b32 v0, v1
ds_read_b32 v2, v0
s_barrier               ; expect: missing-wait barrier, needs s_waitcnt lgkmcnt(1)

; targets: gfx942
; case: stores count with loads
global_load_dword v1, v0, s[0:1]
global_store_dword v0, v0, s[2:3]
s_waitcnt vmcnt(1)
v_mov_b32 v2, v1

; case: a full counter stalls
ds_read_b32 v1, v0
ds_read_b32 v2, v0
ds_read_b32 v3, v0
ds_read_b32 v3, v0
ds_read_b32 v3, v0
ds_read_b32 v3, v0
ds_read_b32 v3, v0
ds_read_b32 v3, v0
ds_read_b32 v3, v0
ds_read_b32 v3, v0
ds_read_b32 v3, v0
ds_read_b32 v3, v0
ds_read_b32 v3, v0
ds_read_b32 v3, v0
ds_read_b32 v3, v0
ds_read_b32 v3, v0
v_mov_b32 v4, v1
v_mov_b32 v4, v2        ; expect: missing-wait read v2, needs s_waitcnt lgkmcnt(14)

; case: flat loads return in any order
flat_load_dword v2, v[0:1]
flat_load_dword v3, v[0:1]
s_waitcnt vmcnt(1) lgkmcnt(0)
v_mov_b32 v4, v2        ; expect: missing-wait read v2, needs s_waitcnt vmcnt(0)

; case: packed f32 math reads only the registers that it selects
ds_read_b32 v3, v0
v_pk_mul_f32 v[4:5], v[2:3], v[0:1] op_sel_hi:[0,1]
v_pk_mul_f32 v[4:5], v[2:3], v[0:1] ; expect: missing-wait read v3, needs s_waitcnt lgkmcnt(0)

; case: AGPRs are not VGPRs
ds_read_b32 a1, v0
v_mov_b32 v2, v1
v_accvgpr_read_b32 v2, a1 ; expect: missing-wait read a1, needs s_waitcnt lgkmcnt(0)

; case: a transfer counts, and its data is not followed
global_load_dword v1, v0, s[0:1]
buffer_load_dword v0, s[4:7], 0 offen lds ; expect: gap LdsTransfer
s_waitcnt vmcnt(1)
v_mov_b32 v2, v1

; targets: gfx1100
; case: stores have their own counter
global_load_b32 v1, v0, s[0:1]
global_store_b32 v0, v0, s[2:3]
s_waitcnt vmcnt(1)
v_mov_b32 v2, v1        ; expect: missing-wait read v1, needs s_waitcnt vmcnt(0)

; case: the second half of a dual instruction
ds_load_b32 v3, v0
v_dual_mov_b32 v4, v0 :: v_dual_mov_b32 v5, v3 ; expect: missing-wait read v3, needs s_waitcnt lgkmcnt(0)

; case: an export reads its sources late
exp mrt0 v0, v1, off, off
v_mov_b32 v2, v1
v_mov_b32 v1, 0         ; expect: missing-wait write v1, needs s_waitcnt expcnt(0)

; targets: gfx1201 gfx1250
; case: loads may write their registers out of order
global_load_b32 v1, v0, s[0:1]
global_load_b32 v1, v0, s[2:3] ; expect: missing-wait write v1, needs s_wait_loadcnt 0

; case: LDS and scalar loads have a counter each
ds_load_b32 v1, v0
s_load_b32 s4, s[0:1], 0
s_wait_loadcnt_dscnt 0
v_add_nc_u32 v2, s4, v1 ; expect: missing-wait read s4, needs s_wait_kmcnt 0

; case: a split barrier
ds_store_b32 v0, v1
s_barrier_signal -1     ; expect: missing-wait barrier, needs s_wait_dscnt 0
s_barrier_wait -1

; targets: gfx1250
; case: high registers
s_set_vgpr_msb 0x40
ds_load_b32 v1, v0
s_set_vgpr_msb 0
v_mov_b32 v2, v1
s_set_vgpr_msb 1
v_mov_b32 v2, v1        ; expect: missing-wait read v257, needs s_wait_dscnt 0

; case: a transfer does not write its LDS address
global_load_async_to_lds_b32 v1, v0, s[0:1] ; expect: gap LdsTransfer
v_add_nc_u32 v1, 4, v1
