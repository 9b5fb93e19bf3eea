/* The C interface of wavetank's librocprof-trace-decoder.so. SPDX-License-Identifier: MIT
 *
 * Names, values and layouts are those of versions 0.1 and 0.2 of AMD's library, so a program built with either header
 * runs on either library. Times are in cycles of the shader clock, and each trace has its own origin.
 *
 * Callbacks run on the calling thread, one at a time, before the call returns. They must return normally: no C++
 * exception or longjmp may leave one. The library keeps no pointer to a buffer once a call has returned.
 */
#ifndef WAVETANK_ROCPROF_TRACE_DECODER_H
#define WAVETANK_ROCPROF_TRACE_DECODER_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Statuses and warnings ---- */

typedef enum rocprofiler_thread_trace_decoder_status_t {
    ROCPROFILER_THREAD_TRACE_DECODER_STATUS_SUCCESS,
    ROCPROFILER_THREAD_TRACE_DECODER_STATUS_ERROR,
    ROCPROFILER_THREAD_TRACE_DECODER_STATUS_ERROR_OUT_OF_RESOURCES,
    ROCPROFILER_THREAD_TRACE_DECODER_STATUS_ERROR_INVALID_ARGUMENT,    /* a null pointer, or an unknown handle */
    ROCPROFILER_THREAD_TRACE_DECODER_STATUS_ERROR_INVALID_SHADER_DATA, /* no trace, or a damaged one */
    ROCPROFILER_THREAD_TRACE_DECODER_STATUS_ERROR_NOT_IMPLEMENTED,
    ROCPROFILER_THREAD_TRACE_DECODER_STATUS_LAST
} rocprofiler_thread_trace_decoder_status_t;

typedef enum rocprofiler_thread_trace_decoder_info_t {
    ROCPROFILER_THREAD_TRACE_DECODER_INFO_NONE,
    ROCPROFILER_THREAD_TRACE_DECODER_INFO_DATA_LOST,         /* once for each trace that lost packets */
    ROCPROFILER_THREAD_TRACE_DECODER_INFO_STITCH_INCOMPLETE, /* once in a call, before the first such wave */
    ROCPROFILER_THREAD_TRACE_DECODER_INFO_WAVE_INCOMPLETE,   /* likewise */
    ROCPROFILER_THREAD_TRACE_DECODER_INFO_LAST
} rocprofiler_thread_trace_decoder_info_t;

/* ---- Records ---- */

typedef enum rocprofiler_thread_trace_decoder_record_type_t {
    ROCPROFILER_THREAD_TRACE_DECODER_RECORD_GFXIP, /* comes first; the pointer's own value is 9 to 12, the count 0 */
    ROCPROFILER_THREAD_TRACE_DECODER_RECORD_OCCUPANCY,
    ROCPROFILER_THREAD_TRACE_DECODER_RECORD_PERFEVENT, /* all of a trace's in one batch */
    ROCPROFILER_THREAD_TRACE_DECODER_RECORD_WAVE,
    ROCPROFILER_THREAD_TRACE_DECODER_RECORD_INFO,
    ROCPROFILER_THREAD_TRACE_DECODER_RECORD_EVENT,
    ROCPROFILER_THREAD_TRACE_DECODER_RECORD_SHADERDATA,
    ROCPROFILER_THREAD_TRACE_DECODER_RECORD_REALTIME,
    ROCPROFILER_THREAD_TRACE_DECODER_RECORD_RT_FREQUENCY, /* one uint64_t, in Hz */
    ROCPROFILER_THREAD_TRACE_DECODER_RECORD_INST_OTHER_SIMD,
    ROCPROFILER_THREAD_TRACE_DECODER_RECORD_DISPATCH,
    ROCPROFILER_THREAD_TRACE_DECODER_RECORD_LAST
} rocprofiler_thread_trace_decoder_record_type_t;

/* From gfx10 on, a `cu` holds the WGP and the shader array. A `wave_id` is always the wave's slot in its SIMD. */
#define ROCPROFILER_TRACE_DECODER_CU_WGP_SHIFT 0
#define ROCPROFILER_TRACE_DECODER_CU_WGP_MASK 0x7f
#define ROCPROFILER_TRACE_DECODER_CU_SA_SHIFT 7
#define ROCPROFILER_TRACE_DECODER_CU_SA_MASK 0x80

/* An ELF virtual address in a code object that the trace announced; with id 0, the GPU's address. Both 0: unknown. */
typedef struct rocprofiler_thread_trace_decoder_pc_t {
    uint64_t address, code_object_id;
} rocprofiler_thread_trace_decoder_pc_t;

/* A wave started or ended, on any CU of the shader engine. */
typedef struct rocprofiler_thread_trace_decoder_occupancy_t {
    rocprofiler_thread_trace_decoder_pc_t pc; /* where its kernel begins */
    uint64_t time;
    uint8_t reserved, cu, simd, wave_id;
    uint32_t start : 1, me_id : 3, pipe_id : 4;
    uint32_t is_ext : 1, workgroup_id : 7; /* the first says whether the second is known */
    uint32_t cluster_id : 5, _rsvd : 11;
} rocprofiler_thread_trace_decoder_occupancy_t;

/* gfx9: a sample of counters 0 to 3 of a CU, or in bank 1 of counters 4 to 7. */
typedef struct rocprofiler_thread_trace_decoder_perfevent_t {
    int64_t time;
    uint16_t events0, events1, events2, events3;
    uint8_t CU, bank;
} rocprofiler_thread_trace_decoder_perfevent_t;

typedef enum rocprofiler_thread_trace_decoder_wstate_type_t {
    ROCPROFILER_THREAD_TRACE_DECODER_WSTATE_EMPTY,
    ROCPROFILER_THREAD_TRACE_DECODER_WSTATE_IDLE,
    ROCPROFILER_THREAD_TRACE_DECODER_WSTATE_EXEC,
    ROCPROFILER_THREAD_TRACE_DECODER_WSTATE_WAIT,
    ROCPROFILER_THREAD_TRACE_DECODER_WSTATE_STALL,
    ROCPROFILER_THREAD_TRACE_DECODER_WSTATE_LAST
} rocprofiler_thread_trace_decoder_wstate_type_t;

/* A stretch of a wave's timeline, which runs on from its begin_time. */
typedef struct rocprofiler_thread_trace_decoder_wave_state_t {
    int32_t type, duration;
} rocprofiler_thread_trace_decoder_wave_state_t;

typedef enum rocprofiler_thread_trace_decoder_inst_category_t {
    ROCPROFILER_THREAD_TRACE_DECODER_INST_NONE,
    ROCPROFILER_THREAD_TRACE_DECODER_INST_SMEM,
    ROCPROFILER_THREAD_TRACE_DECODER_INST_SALU,
    ROCPROFILER_THREAD_TRACE_DECODER_INST_VMEM,
    ROCPROFILER_THREAD_TRACE_DECODER_INST_FLAT,
    ROCPROFILER_THREAD_TRACE_DECODER_INST_LDS,
    ROCPROFILER_THREAD_TRACE_DECODER_INST_VALU,
    ROCPROFILER_THREAD_TRACE_DECODER_INST_JUMP,    /* a branch that was taken */
    ROCPROFILER_THREAD_TRACE_DECODER_INST_NEXT,    /* one that was not */
    ROCPROFILER_THREAD_TRACE_DECODER_INST_IMMED,   /* it needs no unit, as with a wait */
    ROCPROFILER_THREAD_TRACE_DECODER_INST_CONTEXT, /* time in a trap handler, or switched out */
    ROCPROFILER_THREAD_TRACE_DECODER_INST_MESSAGE,
    ROCPROFILER_THREAD_TRACE_DECODER_INST_BVH,
    ROCPROFILER_THREAD_TRACE_DECODER_INST_LAST
} rocprofiler_thread_trace_decoder_inst_category_t;

/* It was first tried at `time`, issued `stall` later, and let the wave go on `duration` after `time`. On gfx9 the
 * category is 14 if the trace lacks it. */
typedef struct rocprofiler_thread_trace_decoder_inst_t {
    uint32_t category : 8, stall : 24;
    int32_t duration;
    int64_t time;
    rocprofiler_thread_trace_decoder_pc_t pc;
} rocprofiler_thread_trace_decoder_inst_t;

/* A wave of the traced CU. Here and below, `size` is that of the structure. */
typedef struct rocprofiler_thread_trace_decoder_wave_t {
    uint8_t cu, simd, wave_id;
    uint8_t contexts;   /* how often it was saved or restored */
    uint8_t dispatcher; /* 16 * me + pipe */
    uint8_t workgroup_id, cluster_id, reserved;
    uint64_t size;
    int64_t begin_time, end_time;
    uint64_t timeline_size, instructions_size;
    rocprofiler_thread_trace_decoder_wave_state_t *timeline_array;
    rocprofiler_thread_trace_decoder_inst_t *instructions_array;
} rocprofiler_thread_trace_decoder_wave_t;

/* Ties a trace's clock to the one that all shader engines share. */
typedef struct rocprofiler_thread_trace_decoder_realtime_t {
    int64_t shader_clock;
    uint64_t realtime_clock, reserved;
} rocprofiler_thread_trace_decoder_realtime_t;

/* The numbers of bits, unlike the other flags, which are masks. */
typedef enum rocprofiler_thread_trace_decoder_shaderdata_flags_t {
    ROCPROFILER_THREAD_TRACE_DECODER_SHADERDATA_FLAGS_IMM, /* from s_ttracedata_imm */
    ROCPROFILER_THREAD_TRACE_DECODER_SHADERDATA_FLAGS_PRIV /* from the trap handler */
} rocprofiler_thread_trace_decoder_shaderdata_flags_t;

/* A value that a wave wrote with s_ttracedata. */
typedef struct rocprofiler_thread_trace_decoder_shaderdata_t {
    int64_t time;
    uint64_t value;
    uint8_t cu, simd, wave_id, flags;
    uint32_t reserved;
} rocprofiler_thread_trace_decoder_shaderdata_t;

/* From gfx11 on: the other SIMD of the traced pair used a memory unit that the two share. */
typedef struct rocprofiler_thread_trace_decoder_inst_other_simd_t {
    uint64_t size;
    int64_t time;
    uint16_t cycles;
    uint8_t wgp, category;
} rocprofiler_thread_trace_decoder_inst_other_simd_t;

typedef enum rocprofiler_thread_trace_decoder_event_type_t {
    ROCPROF_TRACE_DECODER_EVENT_NONE,
    ROCPROF_TRACE_DECODER_EVENT_CS_PARTIAL_FLUSH,
    ROCPROF_TRACE_DECODER_EVENT_BOTTOM_OF_PIPE_TS,
    ROCPROF_TRACE_DECODER_EVENT_SAVE_CONTEXT,
    ROCPROF_TRACE_DECODER_EVENT_DISPATCH_END,
    ROCPROF_TRACE_DECODER_EVENT_CACHE_FLUSH,
    ROCPROF_TRACE_DECODER_EVENT_PACKET_LOSS,
    ROCPROF_TRACE_DECODER_EVENT_CODE_OBJECT_LOAD,
    ROCPROF_TRACE_DECODER_EVENT_CODE_OBJECT_UNLOAD,
    ROCPROF_TRACE_DECODER_EVENT_TT_STALL_BEGIN,
    ROCPROF_TRACE_DECODER_EVENT_TT_STALL_END,
    ROCPROF_TRACE_DECODER_EVENT_TT_FLUSH,
    ROCPROF_TRACE_DECODER_EVENT_DIDT_STALL_BEGIN,
    ROCPROF_TRACE_DECODER_EVENT_DIDT_STALL_END,
    ROCPROF_TRACE_DECODER_EVENT_CLUSTER_BARRIER,
    ROCPROF_TRACE_DECODER_EVENT_RESERVED,
    ROCPROF_TRACE_DECODER_EVENT_GC_RINSE,
    ROCPROF_TRACE_DECODER_EVENT_SPM_SAMPLE,
    ROCPROF_TRACE_DECODER_EVENT_LAST
} rocprofiler_thread_trace_decoder_event_type_t;

typedef enum rocprofiler_thread_trace_decoder_event_flags_t {
    ROCPROF_TRACE_DECODER_EVENT_FLAGS_NONE = 0,
    ROCPROF_TRACE_DECODER_EVENT_FLAGS_PER_PIPE = 1,
    ROCPROF_TRACE_DECODER_EVENT_FLAGS_BOP = 2, /* it reached the bottom of the pipe */
    ROCPROF_TRACE_DECODER_EVENT_FLAGS_LAST = 2
} rocprofiler_thread_trace_decoder_event_flags_t;

typedef union rocprofiler_thread_trace_decoder_event_payload_t {
    uint64_t raw, code_object_id;
    struct {
        int32_t cluster_id, barrier_id;
    } cluster_barrier;
} rocprofiler_thread_trace_decoder_event_payload_t;

typedef struct rocprofiler_thread_trace_decoder_event_t {
    uint64_t size;
    int64_t time; /* 0 in a quick scan */
    rocprofiler_thread_trace_decoder_event_type_t type;
    uint8_t me_id, pipe_id;
    uint16_t flags;
    rocprofiler_thread_trace_decoder_event_payload_t payload;
    uint64_t byte_offset; /* within the chunk in a quick scan, and else 0 */
} rocprofiler_thread_trace_decoder_event_t;

typedef enum rocprofiler_thread_trace_decoder_dispatch_flags_t {
    ROCPROFILER_THREAD_TRACE_DECODER_DISPATCH_FLAGS_NONE = 0,
    ROCPROFILER_THREAD_TRACE_DECODER_DISPATCH_FLAGS_SCALAR_CACHE_INVALIDATE = 1,
    ROCPROFILER_THREAD_TRACE_DECODER_DISPATCH_FLAGS_VECTOR_CACHE_INVALIDATE = 2,
    ROCPROFILER_THREAD_TRACE_DECODER_DISPATCH_FLAGS_IS_CTX_RESTORE = 4,
    ROCPROFILER_THREAD_TRACE_DECODER_DISPATCH_FLAGS_SCRATCH_ENABLED = 8,
    ROCPROFILER_THREAD_TRACE_DECODER_DISPATCH_FLAGS_REALTIME_TS = 16,
    ROCPROFILER_THREAD_TRACE_DECODER_DISPATCH_FLAGS_LAST = 16
} rocprofiler_thread_trace_decoder_dispatch_flags_t;

/* A kernel was launched. `time` and `byte_offset` are as in an event. */
typedef struct rocprofiler_thread_trace_decoder_dispatch_t {
    uint64_t size;
    int64_t time;
    uint8_t me_id, pipe_id;
    uint16_t user_sgprs;
    int flags;
    uint32_t vgprs, sgprs, lds_size;
    uint32_t thread_dim_x, thread_dim_y, thread_dim_z;
    uint64_t dispatch_pkt_addr, byte_offset;
    rocprofiler_thread_trace_decoder_pc_t entry_point;
} rocprofiler_thread_trace_decoder_dispatch_t;

/* ---- Callbacks ---- */

/* Points to the next whole trace of one shader engine, which must stay as it is until the next call. A result, pointer
 * or size of 0 ends the parse. */
typedef uint64_t (*rocprof_trace_decoder_se_data_callback_t)(uint8_t **trace, uint64_t *size, void *userdata);

/* Receives `count` records, which last until it returns, as do the arrays of a wave. Only a quick scan heeds the result. */
typedef rocprofiler_thread_trace_decoder_status_t (*rocprof_trace_decoder_trace_callback_t)(
    rocprofiler_thread_trace_decoder_record_type_t type, void *records, uint64_t count, void *userdata);

/* Gives the instruction at `pc`: its size in bytes, and its text in LLVM's syntax with a branch's distance in decimal.
 * `*length` comes as the room in `text` and goes back as the length; no terminator is needed. With OUT_OF_RESOURCES it
 * goes back as the room needed, at most 1 MiB, and the call is repeated once. Any other failure means that there is no
 * instruction. One that is given is not asked for again during the parse. */
typedef rocprofiler_thread_trace_decoder_status_t (*rocprof_trace_decoder_isa_callback_t)(
    char *text, uint64_t *bytes, uint64_t *length, rocprofiler_thread_trace_decoder_pc_t pc, void *userdata);

/* Receives the name of a token, and its fields as key:value pairs. */
typedef void (*rocprof_trace_decoder_debug_callback_t)(int64_t time, const char *name, const char *fields,
                                                       void *userdata);

/* ---- Since version 0.1 ---- */

/* Decodes every trace that `data` supplies. A damaged one ends the call, after the records of its sound part. */
rocprofiler_thread_trace_decoder_status_t rocprof_trace_decoder_parse_data(
    rocprof_trace_decoder_se_data_callback_t data, rocprof_trace_decoder_trace_callback_t records,
    rocprof_trace_decoder_isa_callback_t isa, void *userdata);

/* Lists the tokens of a trace. AMD's version 0.2 lacks this. */
rocprofiler_thread_trace_decoder_status_t rocprof_trace_decoder_dump_data(
    const char *trace, uint64_t size, rocprof_trace_decoder_debug_callback_t tokens, void *userdata);

/* Both give static strings, never null. */
const char *rocprof_trace_decoder_get_info_string(rocprofiler_thread_trace_decoder_info_t info);
const char *rocprof_trace_decoder_get_status_string(rocprofiler_thread_trace_decoder_status_t status);

/* ---- Since version 0.2 ---- */

typedef struct rocprof_trace_decoder_version_t {
    uint64_t size;
    uint32_t major, minor, patch;
} rocprof_trace_decoder_version_t;

/* The version of the interface, not of wavetank. */
rocprofiler_thread_trace_decoder_status_t rocprof_trace_decoder_get_version(rocprof_trace_decoder_version_t *version);

/* Any number of threads may parse with one handle. The calls that change it wait for them, so a callback of a parse
 * must not make those. */
typedef struct rocprof_trace_decoder_handle_t {
    uint64_t handle;
} rocprof_trace_decoder_handle_t;

rocprofiler_thread_trace_decoder_status_t rocprof_trace_decoder_create_handle(rocprof_trace_decoder_handle_t *handle);
rocprofiler_thread_trace_decoder_status_t rocprof_trace_decoder_destroy_handle(rocprof_trace_decoder_handle_t handle);

/* Copies a code object, in place of any with that id. The address and size serve the program counters that have id 0.
 * ERROR if it is no code object. */
rocprofiler_thread_trace_decoder_status_t rocprof_trace_decoder_codeobj_load(
    rocprof_trace_decoder_handle_t handle, uint64_t id, uint64_t load_address, uint64_t load_size, const void *elf,
    uint64_t elf_size);

/* ERROR if no code object has the id. */
rocprofiler_thread_trace_decoder_status_t rocprof_trace_decoder_codeobj_unload(rocprof_trace_decoder_handle_t handle,
                                                                               uint64_t id);

/* Takes instructions from `isa` and not from the code objects. Null undoes that. */
rocprofiler_thread_trace_decoder_status_t rocprof_trace_decoder_set_isa_callback(
    rocprof_trace_decoder_handle_t handle, rocprof_trace_decoder_isa_callback_t isa, void *userdata);

/* Takes traces from `data` and not from the arguments of rocprof_trace_decoder_parse. Null undoes that. */
rocprofiler_thread_trace_decoder_status_t rocprof_trace_decoder_set_se_data_callback(
    rocprof_trace_decoder_handle_t handle, rocprof_trace_decoder_se_data_callback_t data, void *userdata);

/* Decodes the trace of one shader engine. A null or empty one gives no records. */
rocprofiler_thread_trace_decoder_status_t rocprof_trace_decoder_parse(
    rocprof_trace_decoder_handle_t handle, const void *trace, uint64_t size,
    rocprof_trace_decoder_trace_callback_t records, void *userdata);

/* Gives the DISPATCH and EVENT records of a chunk without decoding it, and stops with any failure that `records`
 * returns. Chunks are numbered from 0, hold at least 8 bytes, and start where a token does. Chunk 0 has the header and
 * begins a new capture. Several threads may scan at once: a chunk waits for the one before, and gives OUT_OF_RESOURCES
 * if that has not begun within 1 s. A null or empty chunk, or a capture of no known format, gives no records. */
rocprofiler_thread_trace_decoder_status_t rocprof_trace_decoder_quick_scan(
    rocprof_trace_decoder_handle_t handle, uint64_t chunk, const void *data, uint64_t size,
    rocprof_trace_decoder_trace_callback_t records, void *userdata);

/* Makes bytes [begin, end) of a chunk, more than 8 of them, into a trace that decodes by itself. Unless it is chunk 0,
 * the chunk before must be among the last 1024 scanned. `*out_size` comes as the room in `out` and goes back as the
 * length, also with OUT_OF_RESOURCES. NOT_IMPLEMENTED for a capture of no known format. */
rocprofiler_thread_trace_decoder_status_t rocprof_trace_decoder_build_standalone(
    rocprof_trace_decoder_handle_t handle, uint64_t chunk, const void *data, uint64_t size, uint64_t begin,
    uint64_t end, void *out, uint64_t *out_size);

#ifdef __cplusplus
}
#endif

#endif
