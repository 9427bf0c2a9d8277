#include "harness/base/note.h"
#include "harness/machine/affinity.h"
#include "harness/machine/topology.h"
#include "tests/support/test.h"

#include <hwloc.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

static sb_error error;

static void add_kind(hwloc_topology_t hwloc, const char *cpus, int rank, char *type) {
    hwloc_bitmap_t set = hwloc_bitmap_alloc();
    struct hwloc_info_s info = {.name = "CoreType", .value = type};
    hwloc_bitmap_list_sscanf(set, cpus);
    assert_int_equal(hwloc_cpukinds_register(hwloc, set, rank, 1, &info, 0), 0);
    hwloc_bitmap_free(set);
}

static sb_topology *synthetic(const char *description, void (*alter)(hwloc_topology_t)) {
    hwloc_topology_t hwloc;
    char path[] = "/tmp/stealbench-topology-XXXXXX";
    close(mkstemp(path));
    hwloc_topology_init(&hwloc);
    hwloc_topology_set_flags(hwloc, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    assert_int_equal(hwloc_topology_set_synthetic(hwloc, description), 0);
    assert_int_equal(hwloc_topology_load(hwloc), 0);
    if (alter)
        alter(hwloc);
    assert_int_equal(hwloc_topology_export_xml(hwloc, path, 0), 0);
    hwloc_topology_destroy(hwloc);
    sb_topology *topology = sb_topology_load(path, &error);
    unlink(path);
    assert_non_null(topology);
    return topology;
}

static const char *plan(const sb_topology *topology, sb_placement placement, unsigned threads) {
    static char text[256];
    int cpus[64];
    text[0] = '\0';
    unsigned count = sb_topology_place(topology, placement, threads, cpus);
    for (unsigned i = 0; i < count; i++)
        sb_append_item(text, sizeof text, ",", "%d", cpus[i]);
    return text;
}

static void expect_and_free(sb_topology *topology, unsigned threads, const char *cores,
                            const char *siblings) {
    assert_non_null(topology);
    assert_string_equal(plan(topology, SB_PLACE_CORES, threads), cores);
    assert_string_equal(plan(topology, SB_PLACE_SIBLINGS, threads), siblings);
    assert_string_equal(plan(topology, SB_PLACE_NONE, threads), "");
    assert_int_equal(sb_topology_describe(topology)->smt, *siblings != '\0');
    sb_topology_free(topology);
}

TEST(siblings_need_not_be_adjacent_or_exist) {
    expect_and_free(synthetic("core:3 pu:2", NULL), 3, "0,2,4", "0,1,2");
    expect_and_free(synthetic("core:3 pu:2(indexes=0,3,1,4,2,5)", NULL), 9, "0,1,2", "0,3,1,4,2,5");
    expect_and_free(synthetic("pack:2 core:2 pu:1", NULL), 9, "0,1,2,3", "");
    expect_and_free(synthetic("pack:1 pu:2", NULL), 9, "0,1", "");
}

static void keep_some(hwloc_topology_t hwloc) {
    hwloc_bitmap_t set = hwloc_bitmap_alloc();
    hwloc_bitmap_list_sscanf(set, "1,4-6");
    assert_int_equal(hwloc_topology_restrict(hwloc, set, 0), 0);
    hwloc_bitmap_free(set);
}

TEST(a_core_with_one_allowed_cpu_has_no_siblings) {
    expect_and_free(synthetic("core:4 pu:2", keep_some), 9, "1,4,6", "4,5");
}

static void make_hybrid(hwloc_topology_t hwloc) {
    add_kind(hwloc, "0-3", 0, "IntelAtom");
    add_kind(hwloc, "4-5", 1, "IntelCore");
    add_kind(hwloc, "6-7", 2, "IntelCore");
}

TEST(only_the_fastest_kind_is_used) {
    sb_topology *topology = synthetic("l3:1(size=8192) l2:4(size=2048) core:1 pu:2", make_hybrid);
    const sb_topology_facts *facts = sb_topology_describe(topology);
    assert_true(facts->cores == 2 && facts->cpus == 4 && facts->core_kinds == 2);
    assert_true(facts->all_cores == 4 && facts->all_cpus == 8);
    assert_true(facts->l1 == 0 && facts->l2 == 2048 && facts->l3 == 8192);
    expect_and_free(topology, 9, "4,6", "4,5,6,7");
}

static sb_topology *selection(const char *list) {
    sb_error objection;
    sb_topology *topology = synthetic("core:4 pu:2", make_hybrid);
    assert_true(sb_topology_select(topology, list, &objection));
    return topology;
}

TEST(only_a_list_mixes_kinds) {
    sb_topology *topology = selection("0,2-4");
    assert_true(sb_topology_describe(topology)->mixes_kinds);
    expect_and_free(topology, 9, "0,2,4", "2,3");
    topology = selection("0-3");
    assert_false(sb_topology_describe(topology)->mixes_kinds);
    expect_and_free(topology, 9, "0,2", "0,1,2,3");
}

/* As a cpuset does: the CPUs exist, and so does their kind, but they may not be used. */
static void forbid_fast_cores(hwloc_topology_t hwloc) {
    make_hybrid(hwloc);
    hwloc_bitmap_t set = hwloc_bitmap_alloc();
    hwloc_bitmap_list_sscanf(set, "1-3");
    assert_int_equal(hwloc_topology_allow(hwloc, set, NULL, HWLOC_ALLOW_FLAG_CUSTOM), 0);
    hwloc_bitmap_free(set);
}

TEST(a_cpuset_of_slow_cores_uses_those) {
    sb_topology *topology = synthetic("core:4 pu:2", forbid_fast_cores);
    const sb_topology_facts *facts = sb_topology_describe(topology);
    assert_true(facts->core_kinds == 1 && facts->smt_cores == 1 && facts->smt_cpus == 2);
    expect_and_free(topology, 9, "1,2", "2,3");
}

TEST(four_threads_a_core_and_interleaved_packages) {
    expect_and_free(synthetic("core:2 pu:4(indexes=0,5,6,7,1,2,3,4)", NULL), 5, "0,1", "0,5,6,7,1");
    expect_and_free(synthetic("pack:2 core:2 pu:1(indexes=0,2,1,3)", NULL), 3, "0,2,1", "");
}

TEST(cores_are_packed_into_a_cache_or_spread_over_caches_and_sockets) {
    sb_topology *topology = synthetic("pack:2 [numa] l3:2(size=4096) core:2 pu:2", NULL);
    assert_string_equal(plan(topology, SB_PLACE_ONE_L3, 9), "0,2");
    assert_string_equal(plan(topology, SB_PLACE_SPREAD_L3, 6), "0,4,8,12,2,6");
    assert_string_equal(plan(topology, SB_PLACE_SPREAD_SOCKETS, 5), "0,8,2,10,4");
    const sb_topology_facts *facts = sb_topology_describe(topology);
    assert_true(facts->numa_nodes == 2 && facts->l3 == 4096 && facts->llc == 16384);
    assert_null(facts->disparity);
    sb_topology_free(topology);
    topology = synthetic("core:3 pu:1", NULL);
    assert_string_equal(plan(topology, SB_PLACE_ONE_L3, 9), "0,1,2");
    assert_string_equal(plan(topology, SB_PLACE_SPREAD_SOCKETS, 9), "0,1,2");
    sb_topology_free(topology);
}

static void rate_cores(hwloc_topology_t hwloc) {
    static const struct {
        const char *cpus;
        char *capacity, *top_mhz;
    } kinds[] = {{"0-1", "718", "2800"}, {"2-4", "997", "3000"}, {"5", "1024", "3900"}};
    hwloc_bitmap_t set = hwloc_bitmap_alloc();
    for (int i = 0; i < 3; i++) {
        struct hwloc_info_s infos[] = {{"LinuxCapacity", kinds[i].capacity},
                                       {"FrequencyMaxMHz", kinds[i].top_mhz}};
        hwloc_bitmap_list_sscanf(set, kinds[i].cpus);
        assert_int_equal(hwloc_cpukinds_register(hwloc, set, i, 2, infos, 0), 0);
    }
    hwloc_bitmap_free(set);
    hwloc_get_obj_by_type(hwloc, HWLOC_OBJ_L3CACHE, 1)->attr->cache.size *= 2;
}

TEST(nearly_equal_cores_are_one_kind_and_their_differences_are_named) {
    sb_topology *topology = synthetic("l3:2(size=4096) core:3 pu:1", rate_cores);
    assert_string_equal(sb_topology_describe(topology)->disparity,
                        "the size of their L3 and their highest frequency");
    expect_and_free(topology, 9, "2,3,4,5", "");
}

static void enlarge_second_l3(hwloc_topology_t hwloc) {
    hwloc_get_obj_by_type(hwloc, HWLOC_OBJ_L3CACHE, 1)->attr->cache.size *= 2;
}

TEST(caches_tell_the_kinds_apart_where_hwloc_does_not) {
    sb_topology *topology = synthetic("l3:2(size=4096) core:2 pu:2", enlarge_second_l3);
    assert_int_equal(sb_topology_describe(topology)->core_kinds, 2);
    assert_string_equal(plan(topology, SB_PLACE_CORES, 9), "4,6");
    assert_true(sb_topology_select(topology, "0-7", &error));
    assert_true(sb_topology_describe(topology)->mixes_kinds);
    expect_and_free(topology, 4, "0,2,4,6", "0,1,2,3");
}

TEST(the_affinity_mask_is_honoured) {
    sb_affinity before;
    assert_true(sb_affinity_read(0, &before));
    sb_topology *whole = sb_topology_load(NULL, &error);
    int cpu = sched_getcpu();
    assert_null(sb_affinity_bind(&cpu, 1));
    sb_topology_free(whole);
    char only[16] = "";
    SB_NOTE(only, "%d", cpu);
    expect_and_free(sb_topology_load(NULL, &error), 9, only, "");
    assert_true(sb_affinity_restore(&before));
}

TEST(a_bad_description_is_refused_by_name) {
    assert_null(sb_topology_load("/dev/null", &error));
    assert_non_null(strstr(error.message, "/dev/null"));
    const char *const variables[] = {"HWLOC_SYNTHETIC", "HWLOC_XMLFILE"};
    for (int i = 0; i < 2; i++) {
        setenv(variables[i], "nonsense", 1);
        assert_null(sb_topology_load(NULL, &error));
        unsetenv(variables[i]);
        assert_non_null(strstr(error.message, variables[i]));
    }
}

/* hwloc's own test files, where a copy lies beside the source tree. */
TEST(real_machines) {
    static const struct {
        const char *file;
        unsigned threads;
        const char *cores, *siblings;
    } machines[] = {
        {"16amd64-8n2c-cpusets.xml", 64, "0,1,2,3,5,6,12,13,14,15", ""},
        {"16em64t-4s2c2t-offlines.xml", 3, "0,4,1", "4,12"},
        {"Intel-Core-2xXeon-E5345.xml", 1, "0", ""},
        {"Intel-RaptorLake-Corei7-1370P.xml", 64, "0,2,4,6,8,10", "0,1,2,3,4,5,6,7,8,9,10,11"},
        {"Intel-KnightsCorner-XeonPhi-SE10P.xml", 4, "0,1,5,9", "0,241,242,243"}};
    if (chdir(SB_SOURCE_DIR "/../shared/topologies") != 0)
        skip();
    for (size_t i = 0; i < sizeof machines / sizeof *machines; i++)
        expect_and_free(sb_topology_load(machines[i].file, &error), machines[i].threads,
                        machines[i].cores, machines[i].siblings);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(siblings_need_not_be_adjacent_or_exist),
        cmocka_unit_test(a_core_with_one_allowed_cpu_has_no_siblings),
        cmocka_unit_test(only_the_fastest_kind_is_used),
        cmocka_unit_test(only_a_list_mixes_kinds),
        cmocka_unit_test(a_cpuset_of_slow_cores_uses_those),
        cmocka_unit_test(four_threads_a_core_and_interleaved_packages),
        cmocka_unit_test(cores_are_packed_into_a_cache_or_spread_over_caches_and_sockets),
        cmocka_unit_test(nearly_equal_cores_are_one_kind_and_their_differences_are_named),
        cmocka_unit_test(caches_tell_the_kinds_apart_where_hwloc_does_not),
        cmocka_unit_test(the_affinity_mask_is_honoured),
        cmocka_unit_test(a_bad_description_is_refused_by_name),
        cmocka_unit_test(real_machines)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
