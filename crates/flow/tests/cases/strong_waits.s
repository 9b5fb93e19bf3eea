; targets: gfx942
; case: the second load is not needed yet
global_load_dword v1, v0, s[0:1]
global_load_dword v2, v0, s[2:3]
s_waitcnt vmcnt(0)      ; expect: strong vmcnt, needs 1
v_mov_b32 v3, v1
s_waitcnt vmcnt(0)
v_mov_b32 v3, v2

; case: of two equal waits, one is needed
ds_read_b32 v1, v0
s_waitcnt lgkmcnt(0)    ; expect: strong lgkmcnt, needs nothing
s_waitcnt lgkmcnt(0)
v_mov_b32 v3, v1

; case: a wait that orders a load before a store
global_load_dword v1, v0, s[0:1]
s_waitcnt vmcnt(0)
global_store_dword v0, v0, s[2:3]
s_waitcnt vmcnt(0)
v_mov_b32 v3, v1

; case: a wait that may be for a store
global_store_dword v0, v0, s[2:3]
global_load_dword v1, v0, s[0:1]
s_waitcnt vmcnt(0)
s_waitcnt vmcnt(0)

; case: a wait before a barrier
ds_read_b32 v1, v0
s_waitcnt lgkmcnt(0)
s_barrier
s_waitcnt lgkmcnt(0)
v_mov_b32 v3, v1

; case: an acquire
global_load_dword v1, v0, s[0:1] sc1
s_waitcnt vmcnt(0)
global_load_dword v2, v0, s[2:3]
s_waitcnt vmcnt(0)
v_add_u32 v3, v1, v2
