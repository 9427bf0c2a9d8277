/*
 * Numbers the places of a program.
 *
 * Every acquire asks for its stack of calls, and unwinding takes microseconds. So each stack is
 * unwound once, and remembered with the words in which its return addresses lay. A later call from
 * the same instruction at the same depth has the same stack if those words still hold them.
 */
#include "locks/preload/profiler/profiler.h"

#include <link.h>
#include <string.h>
#include <unistd.h>
#include <unwind.h>

enum { STACK_BITS = 15, CALLER_BITS = 12, ORIGIN_BITS = 16, ATTEMPTS = 8, PLACE_ATTEMPTS = 64 };

/* It is written once, by the thread that claims it. */
typedef struct {
    _Alignas(64) _Atomic uint64_t key; /* 0 while the entry is free */
    atomic_bool is_ready;
    uint8_t depth;
    uint16_t place;
    uint16_t words[SB_PROFILE_FRAMES];   /* counted from the stack pointer */
    uint32_t returns[SB_PROFILE_FRAMES]; /* their low halves, which no CPU signs */
} known_stack;

static known_stack stacks[1 << STACK_BITS];

/* An address, and a place in the low 16 bits. A collision forgets the older address. */
static _Atomic uint64_t callers[1 << CALLER_BITS], origins[1 << ORIGIN_BITS];

static char program_path[SB_PROFILE_PATH_SIZE];
static const struct link_map *own_module;
static SB_THREAD_LOCAL bool is_unwinding;

void sb_places_start(void) {
    if (readlink("/proc/self/exe", program_path, sizeof program_path - 1) < 0)
        program_path[0] = '\0';
    own_module = sb_module_at(stacks);
}

/* Two threads may add the same module at once, which only wastes an entry. */
static uint32_t module_number(const char *path) {
    sb_profile_file *file = sb_profile;
    uint64_t count = file->module_count;
    for (uint32_t i = 0; i < count && i < SB_PROFILE_MODULES; i++)
        if (file->modules[i].is_ready && strcmp(file->modules[i].path, path) == 0)
            return i + 1;
    size_t length = strlen(path);
    if (length >= SB_PROFILE_PATH_SIZE || (count = file->module_count++) >= SB_PROFILE_MODULES)
        return 0;
    memcpy(file->modules[count].path, path, length + 1);
    file->modules[count].is_ready = true;
    return (uint32_t)count + 1;
}

static sb_profile_address locate(const void *address) {
    const struct link_map *module = sb_module_at(address);
    if (!module)
        return (sb_profile_address){0};
    return (sb_profile_address){module_number(*module->l_name ? module->l_name : program_path),
                                (uintptr_t)address - module->l_addr};
}

static uint64_t mix(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
    return (hash ^ hash >> 32) | UINT64_C(1) << 63;
}

/* Equal places get one number, in whichever process they turn up. */
static uint16_t number_of(const sb_place *place) {
    uint64_t hash = place->role;
    for (size_t i = 0; i < SB_PROFILE_FRAMES; i++)
        hash = mix(mix(hash, place->frames[i].module), place->frames[i].offset);
    for (uint64_t attempt = 0; attempt < PLACE_ATTEMPTS && place->frames[0].module; attempt++) {
        uint16_t number = 1 + (hash + attempt) % (SB_PROFILE_PLACES - 1);
        sb_place *entry = &sb_profile->places[number];
        uint64_t seen = 0;
        if (atomic_compare_exchange_strong(&entry->hash, &seen, hash)) {
            entry->role = place->role;
            memcpy(entry->frames, place->frames, sizeof entry->frames);
        }
        if (seen == 0 || seen == hash)
            return number;
    }
    return 0;
}

typedef struct {
    const uintptr_t *pointer; /* the stack pointer that `words` are counted from */
    known_stack *stack;
    sb_place place;
} unwinding;

__attribute__((no_sanitize("address"))) static bool holds(const uintptr_t *word, uint32_t value) {
    return (uint32_t)*word == value;
}

/* A return address lies somewhere in the frame of the function that was called. */
static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *argument) {
    unwinding *walk = argument;
    known_stack *stack = walk->stack;
    int was_interrupted;
    uintptr_t address = _Unwind_GetIPInfo(context, &was_interrupted);
    if (was_interrupted) /* by a signal, whose handler may have another stack */
        return _URC_END_OF_STACK;
    if (sb_module_at((void *)address) == own_module)
        return _URC_NO_REASON;
    size_t word = (_Unwind_GetCFA(context) - (uintptr_t)walk->pointer) / sizeof address - 1;
    if (word > UINT16_MAX)
        return _URC_END_OF_STACK;
    while (word > 0 && !holds(walk->pointer + word, (uint32_t)address))
        word--;
    if (word == 0 || !(walk->place.frames[stack->depth] = locate((void *)address)).module)
        return _URC_END_OF_STACK;
    stack->words[stack->depth] = (uint16_t)word;
    stack->returns[stack->depth] = (uint32_t)address;
    return ++stack->depth < SB_PROFILE_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

__attribute__((noinline)) static uint16_t unwind(known_stack *stack, const uintptr_t *pointer,
                                                 sb_place_role role) {
    unwinding walk = {pointer, stack, {.role = role}};
    is_unwinding = true; /* the unwinder may take a mutex, which must not bring us back here */
    _Unwind_Backtrace(add_frame, &walk);
    is_unwinding = false;
    stack->place = number_of(&walk.place);
    /* Release pairs with the acquire in is_current. */
    atomic_store_explicit(&stack->is_ready, true, memory_order_release);
    return stack->place;
}

/* Innermost first, so that a word is read only if the frame that has it is there. */
static bool is_current(const known_stack *stack, const uintptr_t *pointer) {
    if (!atomic_load_explicit(&stack->is_ready, memory_order_acquire))
        return false;
    for (unsigned i = 0; i < stack->depth; i++)
        if (!holds(pointer + stack->words[i], stack->returns[i]))
            return false;
    return true;
}

static uint16_t recall(_Atomic uint64_t *entry, const void *address) {
    uint64_t word = atomic_load_explicit(entry, memory_order_relaxed);
    return word >> 16 == (uintptr_t)address ? (uint16_t)word : 0;
}

static uint16_t remember(_Atomic uint64_t *entry, const void *address, uint16_t place) {
    atomic_store_explicit(entry, (uintptr_t)address << 16 | place, memory_order_relaxed);
    return place;
}

/* A stack that finds no room is cut to its first frame. */
__attribute__((noinline)) static uint16_t place_of_caller(const void *caller, sb_place_role role) {
    _Atomic uint64_t *entry = &callers[sb_hash_address(caller, CALLER_BITS)];
    uint16_t place = recall(entry, caller);
    return place ? place
                 : remember(entry, caller,
                            number_of(&(sb_place){.role = role, .frames = {locate(caller)}}));
}

__attribute__((noinline)) uint16_t sb_place_of_call(const void *caller, sb_place_role role) {
    const uintptr_t *pointer = __builtin_frame_address(0);
    uint64_t key = mix((uintptr_t)caller << 20, (uintptr_t)pointer);
    for (uint64_t attempt = 0; attempt < ATTEMPTS && !is_unwinding; attempt++) {
        known_stack *stack = &stacks[(key + attempt) % (1 << STACK_BITS)];
        uint64_t seen = atomic_load_explicit(&stack->key, memory_order_relaxed);
        if (seen == key && is_current(stack, pointer))
            return stack->place;
        if (seen == 0 && atomic_compare_exchange_strong(&stack->key, &seen, key))
            return unwind(stack, pointer, role);
    }
    return place_of_caller(caller, role);
}

uint16_t sb_place_of_symbol(const void *address) {
    return number_of(&(sb_place){.role = SB_PLACE_IS_SYMBOL, .frames = {locate(address)}});
}

uint16_t sb_origin_of(const void *object, uint16_t place) {
    _Atomic uint64_t *entry = &origins[sb_hash_address(object, ORIGIN_BITS)];
    uint16_t origin = recall(entry, object);
    if (origin)
        return origin;
    origin = sb_place_of_symbol(object);
    return remember(entry, object, origin ? origin : place);
}

void sb_set_origin(const void *object, const void *caller) {
    if (!sb_module_at(object))
        remember(&origins[sb_hash_address(object, ORIGIN_BITS)], object,
                 sb_place_of_call(caller, SB_PLACE_MAKES));
}
