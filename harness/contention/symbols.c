#include "harness/contention/symbols.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* From the C++ runtime, which the program links for Google Benchmark. */
char *__cxa_demangle(const char *name, char *buffer, size_t *length, int *status);

typedef struct {
    const char *path;
    Dwfl_Module *module; /* NULL if the file cannot be read */
} opened_module;

/* Each file has a session of its own, in which it lies at the addresses that it states itself. */
static Dwfl_Module *open_module(const char *path) {
    static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_build_id_find_elf,
                                             .find_debuginfo = dwfl_standard_find_debuginfo,
                                             .section_address = dwfl_offline_section_address};
    static SB_LIST(opened_module) opened;
    for (size_t i = 0; i < opened.count; i++)
        if (strcmp(opened.items[i].path, path) == 0)
            return opened.items[i].module;
    Dwfl *session = dwfl_begin(&callbacks);
    Dwfl_Module *module = session ? dwfl_report_elf(session, path, path, -1, 0, true) : NULL;
    if (session)
        dwfl_report_end(session, NULL, NULL);
    SB_APPEND(opened, ((opened_module){path, module}));
    return module;
}

/* __cxa_demangle would also read a C name such as "f" as a type. */
static const char *demangled(const char *symbol) {
    char *plain = strncmp(symbol, "_Z", 2) == 0 ? __cxa_demangle(symbol, NULL, NULL, NULL) : NULL;
    const char *name = sb_format("%s", plain ? plain : symbol);
    free(plain);
    return name;
}

/* The nearest symbol does not do: in a stripped file it belongs to something else. */
static const char *symbol_at(Dwfl_Module *module, uint64_t address, GElf_Off *inside) {
    GElf_Sym symbol;
    const char *name = dwfl_module_addrinfo(module, address, inside, &symbol, NULL, NULL, NULL);
    return name && *inside < symbol.st_size ? demangled(name) : NULL;
}

const char *sb_variable_at(const char *module, uint64_t offset) {
    Dwfl_Module *opened = open_module(module);
    GElf_Off inside = 0;
    const char *name = opened ? symbol_at(opened, offset, &inside) : NULL;
    return name && inside ? sb_format("%s+%" PRIu64, name, inside) : name;
}

/* libdw finds a unit through .debug_aranges, which Clang leaves out. */
static Dwarf_Die *unit_at(Dwfl_Module *module, uint64_t address, Dwarf_Addr *bias) {
    Dwarf_Die *unit = NULL;
    while ((unit = dwfl_module_nextcu(module, unit, bias)) &&
           dwarf_haspc(unit, address - *bias) <= 0) {
    }
    return unit;
}

static Dwarf_Word number_of(Dwarf_Die *entry, unsigned attribute) {
    Dwarf_Attribute found;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr(entry, attribute, &found), &number) == 0 ? number : 0;
}

/* Appends a frame for each inlined function, and moves `frame` out to the call of the outermost. */
static void append_inlined(sb_frames *frames, sb_frame *frame, Dwarf_Die *unit,
                           Dwarf_Addr address) {
    Dwarf_Die *lexical = NULL, *scopes = NULL;
    Dwarf_Files *files;
    int count =
        dwarf_getsrcfiles(unit, &files, NULL) == 0 && dwarf_getscopes(unit, address, &lexical) > 0
            ? dwarf_getscopes_die(lexical, &scopes)
            : 0;
    for (int i = 0; i < count; i++) {
        if (dwarf_tag(&scopes[i]) != DW_TAG_inlined_subroutine)
            continue;
        frame->function = dwarf_diename(&scopes[i]);
        SB_APPEND(*frames, *frame);
        frame->file = dwarf_filesrc(files, number_of(&scopes[i], DW_AT_call_file), NULL, NULL);
        frame->line = (int)number_of(&scopes[i], DW_AT_call_line);
    }
    free(lexical);
    free(scopes);
}

void sb_frames_append(sb_frames *frames, const char *module, uint64_t offset) {
    sb_frame frame = {.module = module, .offset = offset};
    Dwfl_Module *opened = open_module(module);
    uint64_t call = offset - 1; /* a return address may belong to the next line already */
    Dwarf_Addr bias = 0;
    Dwarf_Die *unit = opened ? unit_at(opened, call, &bias) : NULL;
    Dwarf_Line *line = unit ? dwarf_getsrc_die(unit, call - bias) : NULL;
    if (line) {
        frame.file = dwarf_linesrc(line, NULL, NULL);
        dwarf_lineno(line, &frame.line);
        append_inlined(frames, &frame, unit, call - bias);
    }
    frame.function = opened ? symbol_at(opened, call, &(GElf_Off){0}) : NULL;
    SB_APPEND(*frames, frame);
}

const char *sb_frame_text(const sb_frame *frame) {
    const char *place = frame->file
                            ? sb_format("%s:%d", basename(frame->file), frame->line)
                            : sb_format("%s+0x%" PRIx64, basename(frame->module), frame->offset);
    return frame->function ? sb_format("%s (%s)", frame->function, place) : place;
}
