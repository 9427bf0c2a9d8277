#include "harness/contention/symbols.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <inttypes.h>
#include <pthread.h>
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
    char *name = sb_format("%s", plain ? plain : symbol);
    free(plain);
    char *hash = strrchr(name, ':'); /* Rust ends a name with "::h" and 16 digits */
    if (hash && hash > name && hash[1] == 'h' && strspn(hash + 2, "0123456789abcdef") == 16)
        hash[-1] = '\0';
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

static Dwarf_Word number_of(Dwarf_Die *entry, unsigned attribute) {
    Dwarf_Attribute found;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr(entry, attribute, &found), &number) == 0 ? number : 0;
}

/* Moves `entry` on to its type, and returns the type's size, or 0 if that is unknown. */
static Dwarf_Word enter_type(Dwarf_Die *entry) {
    Dwarf_Attribute type;
    Dwarf_Word size;
    return dwarf_formref_die(dwarf_attr_integrate(entry, DW_AT_type, &type), entry) &&
                   dwarf_peel_type(entry, entry) == 0 && dwarf_aggregate_size(entry, &size) == 0
               ? size
               : 0;
}

static bool lies_at(Dwarf_Die *variable, Dwarf_Addr address) {
    Dwarf_Attribute location, indexed;
    Dwarf_Op *steps;
    size_t count;
    if (dwarf_getlocation(dwarf_attr(variable, DW_AT_location, &location), &steps, &count) != 0 ||
        count != 1)
        return false;
    Dwarf_Addr found = steps->atom == DW_OP_addr ? steps->number : 0;
    if (steps->atom == DW_OP_addrx && dwarf_getlocation_attr(&location, steps, &indexed) == 0)
        dwarf_formaddr(&indexed, &found);
    return found == address;
}

static bool find_variable(Dwarf_Die *scope, Dwarf_Addr address, Dwarf_Die *variable) {
    Dwarf_Die each;
    for (int end = dwarf_child(scope, &each); !end; end = dwarf_siblingof(&each, &each)) {
        *variable = each;
        if (dwarf_tag(&each) == DW_TAG_variable
                ? lies_at(&each, address)
                : dwarf_tag(&each) == DW_TAG_namespace && find_variable(&each, address, variable))
            return true;
    }
    return false;
}

/* Such as "[3].lock", for the object that lies `inside` bytes into a variable or a member. */
static const char *path_into(Dwarf_Die entry, Dwarf_Word inside) {
    Dwarf_Word size = enter_type(&entry);
    Dwarf_Die part = entry, member;
    if (size && dwarf_tag(&entry) == DW_TAG_array_type && (size = enter_type(&part)))
        return sb_format("[%" PRIu64 "]%s", inside / size, path_into(entry, inside % size));
    if (inside == 0 && size <= sizeof(pthread_rwlock_t)) /* the largest that a thread waits on */
        return "";
    for (int end = size ? dwarf_child(&entry, &member) : 1; !end;
         end = dwarf_siblingof(&member, &member)) {
        Dwarf_Word offset = inside - number_of(&member, DW_AT_data_member_location);
        part = member;
        if (dwarf_tag(&member) == DW_TAG_member && dwarf_diename(&member) &&
            !dwarf_hasattr(&member, DW_AT_declaration) && offset < enter_type(&part))
            return sb_format(".%s%s", dwarf_diename(&member), path_into(member, offset));
    }
    return inside ? sb_format("+%" PRIu64, inside) : "";
}

const char *sb_member_at(const char *module, uint64_t offset) {
    Dwfl_Module *opened = open_module(module);
    GElf_Off inside = 0;
    const char *name = opened ? symbol_at(opened, offset, &inside) : NULL;
    Dwarf_Addr bias;
    Dwarf_Die variable;
    for (Dwarf_Die *unit = NULL; name && (unit = dwfl_module_nextcu(opened, unit, &bias));)
        if (find_variable(unit, offset - inside - bias, &variable))
            return sb_format("%s%s", name, path_into(variable, inside));
    return sb_variable_at(module, offset);
}

/* libdw finds a unit through .debug_aranges, which Clang leaves out. */
static Dwarf_Die *unit_at(Dwfl_Module *module, uint64_t address, Dwarf_Addr *bias) {
    Dwarf_Die *unit = NULL;
    while ((unit = dwfl_module_nextcu(module, unit, bias)) &&
           dwarf_haspc(unit, address - *bias) <= 0) {
    }
    return unit;
}

/* Appends a frame for each inlined function, innermost first, and moves `frame` out to the function
 * that contains them. dwarf_getscopes would not look into namespaces, where Rust has all its code.
 */
static bool append_inlined(sb_frames *frames, sb_frame *frame, Dwarf_Die *scope, Dwarf_Addr address,
                           Dwarf_Files *files) {
    Dwarf_Die each;
    for (int end = dwarf_child(scope, &each); !end; end = dwarf_siblingof(&each, &each)) {
        int tag = dwarf_tag(&each);
        if (tag == DW_TAG_namespace && append_inlined(frames, frame, &each, address, files))
            return true;
        if (dwarf_haspc(&each, address) <= 0)
            continue;
        append_inlined(frames, frame, &each, address, files);
        frame->function = dwarf_diename(&each);
        if (tag == DW_TAG_inlined_subroutine) {
            SB_APPEND(*frames, *frame);
            frame->file = dwarf_filesrc(files, number_of(&each, DW_AT_call_file), NULL, NULL);
            frame->line = (int)number_of(&each, DW_AT_call_line);
        }
        return true;
    }
    return false;
}

void sb_frames_append(sb_frames *frames, const char *module, uint64_t offset) {
    sb_frame frame = {.module = module, .offset = offset};
    Dwfl_Module *opened = open_module(module);
    uint64_t call = offset - 1; /* a return address may belong to the next line already */
    Dwarf_Addr bias = 0;
    Dwarf_Die *unit = opened ? unit_at(opened, call, &bias) : NULL;
    Dwarf_Line *line = unit ? dwarf_getsrc_die(unit, call - bias) : NULL;
    Dwarf_Files *files;
    if (line && dwarf_getsrcfiles(unit, &files, NULL) == 0) {
        frame.file = dwarf_linesrc(line, NULL, NULL);
        dwarf_lineno(line, &frame.line);
        append_inlined(frames, &frame, unit, call - bias, files);
    }
    /* The symbol has a C++ function's class too, but a Rust symbol stays mangled. */
    const char *symbol = opened ? symbol_at(opened, call, &(GElf_Off){0}) : NULL;
    if (symbol && (!frame.function || strncmp(symbol, "_R", 2) != 0))
        frame.function = symbol;
    SB_APPEND(*frames, frame);
}

const char *sb_frame_text(const sb_frame *frame) {
    const char *place = frame->file
                            ? sb_format("%s:%d", basename(frame->file), frame->line)
                            : sb_format("%s+0x%" PRIx64, basename(frame->module), frame->offset);
    return frame->function ? sb_format("%s (%s)", frame->function, place) : place;
}
