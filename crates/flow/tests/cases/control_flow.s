; targets: gfx942 gfx1030
; case: one path skips the wait
global_load_dword v1, v0, s[0:1]
s_cbranch_scc0 .Lskip
s_waitcnt vmcnt(0)
.Lskip:
v_mov_b32 v2, v1        ; expect: missing-wait read v1, needs s_waitcnt vmcnt(0)

; case: one path skips the younger load
global_load_dword v1, v0, s[0:1]
s_cbranch_execz .Lfewer
global_load_dword v2, v0, s[0:1]
.Lfewer:
s_waitcnt vmcnt(1)
v_mov_b32 v3, v1        ; expect: missing-wait read v1, needs s_waitcnt vmcnt(0)

; case: a load is carried round a loop
.Lloop:
v_mov_b32 v2, v1        ; expect: missing-wait read v1, needs s_waitcnt lgkmcnt(0)
ds_read_b32 v1, v0
s_cbranch_scc1 .Lloop

; case: a pipelined loop
.Lpipe:
ds_read_b32 v1, v0
s_waitcnt lgkmcnt(1)
v_mov_b32 v3, v2
ds_read_b32 v2, v0
s_waitcnt lgkmcnt(1)
v_mov_b32 v3, v1
s_cbranch_scc1 .Lpipe

; case: a long branch backwards
s_branch .Lstart
.Lfar:
v_mov_b32 v2, v1        ; expect: missing-wait read v1, needs s_waitcnt lgkmcnt(0)
s_endpgm
.Lstart:
ds_read_b32 v1, v0
s_getpc_b64 s[4:5]
.Lpc:
s_add_u32 s4, s4, .Lfar - .Lpc
s_addc_u32 s5, s5, -1
s_setpc_b64 s[4:5]

; case: each call returns to its own caller
s_call_b64 s[8:9], .Lroutine
v_mov_b32 v3, v1
ds_read_b32 v1, v0
s_call_b64 s[8:9], .Lroutine
v_mov_b32 v3, v1        ; expect: missing-wait read v1, needs s_waitcnt lgkmcnt(0)
s_endpgm
.Lroutine:
s_nop 0
s_setpc_b64 s[8:9]

; case: a callee uses what its caller loads
ds_read_b32 v1, v0
s_getpc_b64 s[4:5]
.Lhere:
s_add_u32 s4, s4, .Lcallee - .Lhere
s_addc_u32 s5, s5, lit(0)
s_swappc_b64 s[30:31], s[4:5]
s_endpgm
.Lcallee:
v_mov_b32 v2, v1        ; expect: missing-wait read v1, needs s_waitcnt lgkmcnt(0)
s_setpc_b64 s[30:31]

; case: a call that is not linked yet
s_getpc_b64 s[4:5]
s_add_u32 s4, s4, elsewhere@rel32@lo+4
s_addc_u32 s5, s5, elsewhere@rel32@hi+12
s_swappc_b64 s[30:31], s[4:5] ; expect: gap UnknownCall

; case: a call through a pointer
ds_read_b32 v1, v0
s_swappc_b64 s[30:31], s[4:5] ; expect: gap UnknownCall
v_mov_b32 v2, v1

; case: recursion
.Lagain:
s_cbranch_scc0 .Lout
s_call_b64 s[30:31], .Lagain ; expect: gap UnknownCall
.Lout:
s_setpc_b64 s[30:31]

; case: a jump whose target depends on the path
s_getpc_b64 s[4:5]
s_cbranch_scc0 .Ljump
s_mov_b32 s4, s0
.Ljump:
s_setpc_b64 s[4:5]      ; expect: gap UnknownJump

; case: no instruction
.long 0xffffffff        ; expect: gap Undecodable

; case: a branch out of the code
s_branch 0x7000         ; expect: gap LeavesCode

; case: an index
s_movrels_b32 s0, s4    ; expect: gap IndexedRegisters
