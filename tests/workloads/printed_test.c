/* Lines in the formats of real tools are read rightly, or refused with the cause. */
#include "tests/support/test.h"
#include "workloads/command/printed.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    const char *printed, *pattern;
    double number;
    const char *cause; /* a part of the complaint, or NULL */
} example;

static void check(sb_number_kind kind, double unit_ns, const example *examples) {
    for (const example *each = examples; each->printed; each++) {
        FILE *file = tmpfile();
        fputs(each->printed, file);
        fflush(file);
        double number = NAN;
        const char *complaint = sb_printed_number(
            fileno(file), &(sb_number_query){kind, each->pattern, unit_ns}, &number);
        fclose(file);
        bool is_right = each->cause ? complaint && strstr(complaint, each->cause)
                                    : !complaint && fabs(number - each->number) <= 1e-9 * number;
        if (!is_right)
            fail_msg("'%s' gave %g, and: %s", each->printed, number, complaint ? complaint : "");
    }
}

TEST(a_latency_has_the_unit_that_was_printed) {
    const char *p99 = "99% +([0-9.]+)";
    check(SB_NUMBER_LATENCY, 0,
          (const example[]){
              {"  99%  640.00us", p99, 640e3, NULL},
              {"  99%  2.50m \n", p99, 150e9, NULL},
              {"99% 640\u03bcs", p99, 640e3, NULL},
              {"99% 3\u00a0Seconds", p99, 3e9, NULL},
              {"99% \033[1;32m640\033(B\033[m ns", p99, 640, NULL},
              {"99% 7 (longest request)", p99, 7e6, NULL},
              {"99% 7 max 9", p99, 7e6, NULL},
              {"99% 7 min: 2", p99, 7e6, NULL},
              {"99% 2.1 \u00b1 0.2 us", p99, 2100, NULL},
              {"99% 4.5e-05 s, 1.0 GB/s", p99, 45e3, NULL},
              {"Time per request: 0.75 [us] (mean)", "request: +([0-9.]+)", 750, NULL},
              {"99.000% <= 0.415 milliseconds (count 9)", "99.000% <= ([0-9.]+)", 415e3, NULL},
              {"lat (ms,99%): 1.25 err/s: 0.00", "99%\\): ([0-9.]+)", 1.25e6, NULL},
              {"percentiles (usec):\n 99.00th=[  310],", "99.00th=\\[ *([0-9]+)", 310e3, NULL},
              {"total time (s): 10\n2 thread(s) 99% 3", p99, 3e6, NULL},
              {"p99_seconds=0.5", "=([0-9.]+)", 0.5e9, NULL},
              {"99% 1.9ms", "99% ([0-9]+)", 1.9e6, NULL},
              {"99% 0,25 ms", "99% ([0-9,]+)", 250e3, NULL},
              {"99% 1-2 us", p99, 1e3, NULL},
              {"99% 640 cycles", p99, 0, "unknown unit"},
              {"99% 640x", p99, 0, "unknown unit"},
              {"99% 1m30s", p99, 0, "several units"},
              {"99% 1 min 30 s", p99, 0, "several units"},
              {"real 1m0.5s", "([0-9.]+)s", 0, "part of a number"},
              {"99% 1:30", p99, 0, "part of a number"},
              {"99% 1,5 ms", p99, 0, "part of a number"},
              {"99% nan", "99% (.*)", 0, "no number"},
              {"p99 -1", "([0-9]+)$", 0, "part of a number"},
              {0}});
    check(SB_NUMBER_LATENCY, 1e3,
          (const example[]){{"99% 7 over all", p99, 7e3, NULL}, {"99% 7ms", p99, 7e6, NULL}, {0}});
}

TEST(a_count_is_read_whole) {
    check(SB_NUMBER_COUNT, 0,
          (const example[]){{"1,234,567 ops", "([0-9,]+) ops", 1234567, NULL},
                            {"1.234.567 ops", "([0-9.]+) ops", 1234567, NULL},
                            {"1\u202f234 ops", "([0-9 ]+) ops", 1234, NULL},
                            {"total 1'234.", "total ([0-9]+)", 1234, NULL},
                            {"total 25, failed 0", "total ([0-9,]+)", 25, NULL},
                            {"processed: 800/900", "processed: ([0-9]+)", 800, NULL},
                            {"GET,120,450", "GET,([0-9]+)", 120, NULL},
                            {"1.5 million keys", "([0-9.]+)", 1.5e6, NULL},
                            {"7 Transactions\n8 GETs", "([0-9]+) ", 8, NULL},
                            {"total 1,234", "total ([0-9]+)", 0, "part of a number"},
                            {"total 1 234", "total ([0-9]+)", 0, "part of a number"},
                            {"1,234 ops", "([0-9]+) ops", 0, "part of a number"},
                            {"1 234 ops", "([0-9]+) ops", 0, "part of a number"},
                            {"did 1234 ops", ".*([0-9]+) ops", 0, "part of a number"},
                            {"1e+06 ops", "([0-9]+) ops", 0, "part of a number"},
                            {"1.234 ops", "([0-9.]+) ops", 0, "no whole number"},
                            {"v 1.2.3", "v ([0-9.]+)", 0, "not one number"},
                            {"total 3B keys", "total ([0-9]+)", 0, "unknown suffix"},
                            {"total 2bn", "total ([0-9]+)", 0, "unknown suffix"},
                            {0}});
}

TEST(a_rate_is_for_one_second) {
    const char *first = "([0-9.]+)";
    check(SB_NUMBER_RATE, 0,
          (const example[]){{"Req/Sec  12.34k  1.10k", first, 12340, NULL},
                            {"Requests per second: 812.5 [#/sec] (mean)", first, 812.5, NULL},
                            {"SET: 9.5\rSET: 91.5 requests per second, p50=0.2", first, 91.5, NULL},
                            {"tps = 81.5 (without initial connection time)", first, 81.5, NULL},
                            {"events: 900 (89.9 per sec.)", "\\(([0-9.]+)", 89.9, NULL},
                            {"copied, 0.5 s, 2.5 GB/s", "s, ([0-9.]+)", 2.5e9, NULL},
                            {"2 MiB/sec", first, 2 << 20, NULL},
                            {"1.234,5 TPS", "([0-9.,]+)", 1234.5, NULL},
                            {"120 jobs per minute", first, 2, NULL},
                            {"jobs/min: 120", first, 2, NULL},
                            {"tps: 120 errors/min: 0", first, 120, NULL},
                            {"3.5 \u00b1 0.1  ops/us", first, 3.5e6, NULL},
                            {"120 rpm", first, 2, NULL},
                            {"tpmC: 120", first, 2, NULL},
                            {"172800 per day", first, 2, NULL},
                            {"5 errors/min, 120 tps", ", ([0-9]+)", 120, NULL},
                            {"512B/s", first, 512, NULL},
                            {"2.5s/it", first, 0, "is a time"},
                            {"2.5 mb/s", first, 0, "unknown suffix"},
                            {0}});
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_latency_has_the_unit_that_was_printed),
                                       cmocka_unit_test(a_count_is_read_whole),
                                       cmocka_unit_test(a_rate_is_for_one_second)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
