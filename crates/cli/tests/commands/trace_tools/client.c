/* A client of librocprof-trace-decoder.so. It prints records through the header's fields, so a field that the library
 * puts elsewhere shows. */
#include <inttypes.h>
#include <pthread.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "rocprof_trace_decoder.h"

#define TYPE(name) rocprofiler_thread_trace_decoder_##name##_t
#define RECORD(name) ROCPROFILER_THREAD_TRACE_DECODER_RECORD_##name
#define STATUS(name) ROCPROFILER_THREAD_TRACE_DECODER_STATUS_##name
#define CALL(name) rocprof_trace_decoder_##name
#define CHECK(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))
#define OK(call) CHECK(CALL call == STATUS(SUCCESS))
#define FAILS(status, call) CHECK(CALL call == STATUS(status))

/* AMD's sizes, and the offset of a late field. */
#define LAYOUT(name, bytes, field, offset) \
    _Static_assert(sizeof(TYPE(name)) == bytes && offsetof(TYPE(name), field) == offset, #name)
LAYOUT(pc, 16, code_object_id, 8);
LAYOUT(occupancy, 32, wave_id, 27);
LAYOUT(perfevent, 24, bank, 17);
LAYOUT(wave_state, 8, duration, 4);
LAYOUT(inst, 32, pc, 16);
LAYOUT(wave, 64, instructions_array, 56);
LAYOUT(realtime, 24, realtime_clock, 8);
LAYOUT(shaderdata, 24, flags, 19);
LAYOUT(inst_other_simd, 24, category, 19);
LAYOUT(event, 40, payload, 24);
LAYOUT(dispatch, 80, entry_point, 64);
_Static_assert(RECORD(DISPATCH) == 10 && STATUS(LAST) == 6 && ROCPROF_TRACE_DECODER_EVENT_SPM_SAMPLE == 17, "enums");
_Static_assert(ROCPROFILER_THREAD_TRACE_DECODER_INST_BVH == 12 && sizeof(CALL(version_t)) == 24, "enums");

#define SAY(name, ...) say(name, (int64_t[]){__VA_ARGS__}, sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t))
#define EACH(name) for (TYPE(name) *r = records; r < (TYPE(name) *)records + count; r++)
#define PC(pc) (pc).code_object_id, (pc).address

static void say(const char *name, const int64_t *numbers, size_t count) {
    printf("%s", name);
    for (size_t i = 0; i < count; i++) printf(" %" PRId64, numbers[i]);
    printf("\n");
}

static void print_wave(const TYPE(wave) *r) {
    SAY("wave", r->size, r->cu, r->simd, r->wave_id, r->contexts, r->dispatcher, r->workgroup_id, r->cluster_id,
        r->begin_time, r->end_time);
    for (TYPE(inst) *i = r->instructions_array; i < r->instructions_array + r->instructions_size; i++)
        SAY("inst", i->category, i->time, i->stall, i->duration, PC(i->pc));
    for (uint64_t i = 0; i < r->timeline_size; i++) SAY("state", r->timeline_array[i].type, r->timeline_array[i].duration);
}

static TYPE(status) print(TYPE(record_type) type, void *records, uint64_t count, void *userdata) {
    if (type == RECORD(GFXIP)) SAY("gfxip", (intptr_t)records, count);
    if (type == RECORD(RT_FREQUENCY)) SAY("frequency", *(uint64_t *)records);
    if (type == RECORD(INFO)) EACH(info) SAY("info", *r);
    if (type == RECORD(WAVE)) EACH(wave) print_wave(r);
    if (type == RECORD(REALTIME)) EACH(realtime) SAY("realtime", r->shader_clock, r->realtime_clock);
    if (type == RECORD(INST_OTHER_SIMD)) EACH(inst_other_simd) SAY("other", r->size, r->time, r->cycles, r->wgp, r->category);
    if (type == RECORD(SHADERDATA)) EACH(shaderdata) SAY("data", r->time, r->value, r->cu, r->simd, r->wave_id, r->flags);
    if (type == RECORD(PERFEVENT))
        EACH(perfevent) SAY("counters", r->time, r->events0, r->events1, r->events2, r->events3, r->CU, r->bank);
    if (type == RECORD(OCCUPANCY))
        EACH(occupancy) SAY("occupancy", PC(r->pc), r->time, r->cu, r->simd, r->wave_id, r->start, r->me_id, r->pipe_id,
                            r->is_ext, r->workgroup_id, r->cluster_id);
    if (type == RECORD(EVENT))
        EACH(event) SAY("event", r->size, r->time, r->type, r->me_id, r->pipe_id, r->flags, r->payload.raw, r->byte_offset);
    if (type == RECORD(DISPATCH))
        EACH(dispatch) SAY("dispatch", r->size, r->time, r->me_id, r->pipe_id, r->user_sgprs, r->flags, r->vgprs, r->sgprs,
                           r->lds_size, r->thread_dim_x, r->thread_dim_y, r->thread_dim_z, r->dispatch_pkt_addr,
                           r->byte_offset, PC(r->entry_point));
    return STATUS(SUCCESS);
}

static TYPE(status) ignore(TYPE(record_type) type, void *records, uint64_t count, void *userdata) {
    return STATUS(SUCCESS);
}

static TYPE(status) refuse(TYPE(record_type) type, void *records, uint64_t count, void *calls) {
    ++*(int *)calls;
    return (TYPE(status))77;
}

static void print_token(int64_t time, const char *name, const char *fields, void *userdata) {
    printf("%" PRId64 " %s|%s\n", time, name, fields);
}

/* A loop at 0x100 of code object 2. The second line needs more than the first room, and the third lies about its length. */
static TYPE(status) isa(char *text, uint64_t *bytes, uint64_t *length, TYPE(pc) pc, void *userdata) {
    const char *lines[] = {"s_load_b32 s0, s[0:1], 0x0", NULL,
                           "v_dual_fmac_f32 v100, v101, v102 :: v_dual_fmamk_f32 v103, v104, 0x3f800000, v105", NULL,
                           "s_cbranch_scc1 65533", "s_endpgm"};
    uint64_t word = (pc.address - 0x100) / 4, room = *length;
    if (pc.code_object_id != 2 || word > 5 || !lines[word]) return STATUS(ERROR);
    *length = strlen(lines[word]);
    if (*length > room) return STATUS(ERROR_OUT_OF_RESOURCES);
    memcpy(text, lines[word], *length);
    if (word == 4) *length = UINT64_MAX;
    *bytes = word < 4 ? 8 : 0;
    return STATUS(SUCCESS);
}

static uint64_t read_file(const char *path, uint8_t **bytes) {
    FILE *file = fopen(path, "rb");
    CHECK(file && (*bytes = malloc(1 << 20)));
    return fread(*bytes, 1, 1 << 20, file);
}

static uint64_t next_file(uint8_t **bytes, uint64_t *size, void *userdata) {
    char ***paths = userdata;
    return **paths ? *size = read_file(*(*paths)++, bytes) : 0;
}

static CALL(handle_t) handle;
static uint8_t *trace;
static uint64_t size, split;

static void *scan_second_chunk(void *unused) {
    TYPE(status) status;
    do status = CALL(quick_scan)(handle, 1, trace + split, size - split, print, NULL);
    while (status == STATUS(ERROR_OUT_OF_RESOURCES));
    CHECK(status == STATUS(SUCCESS));
    return NULL;
}

/* Scans two chunks at once, prints the records of the second, and writes a cut of it. */
static void chunks(uint64_t begin, const char *path) {
    static uint8_t cut[1 << 16];
    uint64_t length = 8;
    pthread_t thread;
    FAILS(ERROR_OUT_OF_RESOURCES, (quick_scan)(handle, 1, trace + split, size - split, print, NULL));
    FAILS(ERROR_INVALID_ARGUMENT, (build_standalone)(handle, 1, trace + split, size - split, 0, 99, cut, &length));
    CHECK(pthread_create(&thread, NULL, scan_second_chunk, NULL) == 0);
    OK((quick_scan)(handle, 0, trace, split, ignore, NULL));
    CHECK(pthread_join(thread, NULL) == 0);
    FAILS(ERROR_OUT_OF_RESOURCES, (build_standalone)(handle, 1, trace + split, size - split, begin, size - split, cut, &length));
    CHECK(length > 8 && length <= sizeof cut && cut[0] == 0);
    OK((build_standalone)(handle, 1, trace + split, size - split, begin, size - split, cut, &length));
    CHECK(fwrite(cut, 1, length, fopen(path, "wb")) == length);
}

static void misuse(void) {
    const CALL(handle_t) unknown = {99};
    const char text[] = "these bytes are no thread trace";
    CALL(version_t) version;
    uint8_t cut[64];
    uint64_t room = sizeof cut;
    int calls = 0;
    OK((get_version)(&version));
    CHECK(version.size == sizeof version && version.major == 0 && version.minor == 2 && handle.handle == 1);
    CHECK(!strcmp(CALL(get_status_string)(STATUS(ERROR)), "ROCPROFILER_THREAD_TRACE_DECODER_STATUS_ERROR"));
    CHECK(!strcmp(CALL(get_status_string)((TYPE(status))99), "STATUS_UNKNOWN") && CALL(get_info_string)((TYPE(info))99));
    CHECK(!strncmp(CALL(get_info_string)(ROCPROFILER_THREAD_TRACE_DECODER_INFO_DATA_LOST), "Data Lost:", 10));

    FAILS(ERROR_INVALID_ARGUMENT, (get_version)(NULL));
    FAILS(ERROR_INVALID_ARGUMENT, (create_handle)(NULL));
    FAILS(ERROR_INVALID_ARGUMENT, (parse_data)(NULL, print, isa, NULL));
    FAILS(ERROR_INVALID_ARGUMENT, (parse_data)(next_file, NULL, isa, NULL));
    FAILS(ERROR_INVALID_ARGUMENT, (parse_data)(next_file, print, NULL, NULL));
    FAILS(ERROR_INVALID_ARGUMENT, (set_isa_callback)(unknown, isa, NULL));
    FAILS(ERROR_INVALID_ARGUMENT, (parse)(unknown, trace, size, print, NULL));
    FAILS(ERROR_INVALID_ARGUMENT, (parse)(handle, trace, size, NULL, NULL));
    FAILS(ERROR_INVALID_ARGUMENT, (parse)(handle, trace, UINT64_MAX, print, NULL));
    FAILS(ERROR_INVALID_SHADER_DATA, (parse)(handle, text, sizeof text, print, NULL));
    FAILS(ERROR_INVALID_SHADER_DATA, (dump_data)(text, sizeof text, print_token, NULL));
    OK((parse)(handle, NULL, size, print, NULL));
    OK((parse)(handle, trace, size, refuse, &calls));
    CHECK(calls > 5);
    FAILS(ERROR, (codeobj_load)(handle, 1, 0, 0, text, sizeof text));
    FAILS(ERROR, (codeobj_load)(handle, 1, 0, 0, NULL, 0));
    FAILS(ERROR, (codeobj_unload)(handle, 1));

    OK((quick_scan)(unknown, 0, NULL, 0, NULL, NULL));
    OK((quick_scan)(handle, 0, text, sizeof text, print, NULL));
    FAILS(ERROR_NOT_IMPLEMENTED, (build_standalone)(handle, 0, text, sizeof text, 8, 24, cut, &room));
    FAILS(ERROR_INVALID_ARGUMENT, (quick_scan)(handle, 0, trace, 7, print, NULL));
    FAILS(ERROR_INVALID_ARGUMENT, (quick_scan)(handle, 0, trace, size, NULL, NULL));
    calls = 0;
    CHECK(CALL(quick_scan)(handle, 0, trace, size, refuse, &calls) == 77 && calls == 1);
    FAILS(ERROR_INVALID_ARGUMENT, (build_standalone)(handle, 0, trace, size, 8, 16, cut, &room));
    FAILS(ERROR_INVALID_ARGUMENT, (build_standalone)(handle, 0, trace, size, UINT64_MAX - 4, 16, cut, &room));
    FAILS(ERROR_INVALID_ARGUMENT, (build_standalone)(handle, 0, trace, size, 8, size + 1, cut, &room));
    FAILS(ERROR_INVALID_ARGUMENT, (build_standalone)(handle, 0, trace, size, 8, size, NULL, &room));
    FAILS(ERROR_INVALID_ARGUMENT, (build_standalone)(handle, 0, trace, size, 8, size, cut, NULL));
}

/* Damages the trace more and more. A panic would come back as ERROR. */
static void damage(void) {
    static uint8_t cut[1 << 16];
    uint64_t seed = 1;
    OK((set_isa_callback)(handle, isa, NULL));
    for (int round = 0; round < 500; round++) {
        uint64_t room = sizeof cut;
        seed = seed * 6364136223846793005u + 1442695040888963407u;
        trace[8 + (seed >> 33) % (size - 8)] = seed >> 24;
        TYPE(status) status = CALL(parse)(handle, trace, size - round % 8, ignore, NULL);
        CHECK(status == STATUS(SUCCESS) || status == STATUS(ERROR_INVALID_SHADER_DATA));
        OK((quick_scan)(handle, 0, trace, size, ignore, NULL));
        OK((build_standalone)(handle, 0, trace, size, round % (size - 9), size, cut, &room));
    }
}

/* MODE TRACE [ARGUMENT...] */
int main(int argc, char **argv) {
    const char *mode = argv[1];
    char **paths = argv + 2;
    size = read_file(argv[2], &trace);
    OK((create_handle)(&handle));
    if (!strcmp(mode, "stateless")) SAY("status", CALL(parse_data)(next_file, print, isa, &paths));
    if (!strcmp(mode, "callbacks")) {
        OK((set_isa_callback)(handle, isa, NULL));
        OK((set_se_data_callback)(handle, next_file, &paths));
        SAY("status", CALL(parse)(handle, NULL, 0, print, NULL));
    }
    if (!strcmp(mode, "code")) {
        uint8_t *elf;
        uint64_t elf_size = read_file(argv[3], &elf);
        OK((codeobj_load)(handle, 2, strtoull(argv[4], NULL, 0), 1 << 20, elf, elf_size));
        memset(elf, 0, elf_size);
        OK((set_isa_callback)(handle, isa, NULL));
        OK((set_isa_callback)(handle, NULL, NULL));
        OK((parse)(handle, trace, size, print, NULL));
        OK((codeobj_unload)(handle, 2));
    }
    if (!strcmp(mode, "chunks")) split = atoi(argv[3]), chunks(atoi(argv[4]), argv[5]);
    if (!strcmp(mode, "dump")) OK((dump_data)((char *)trace, size, print_token, NULL));
    if (!strcmp(mode, "misuse")) misuse();
    if (!strcmp(mode, "damage")) damage();
    OK((destroy_handle)(handle));
    FAILS(ERROR_INVALID_ARGUMENT, (destroy_handle)(handle));
    return 0;
}
