#include "harness/base/csv.h"
#include "harness/base/csv_reader.h"
#include "tests/support/test.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char *ended(sb_csv *csv) {
    sb_csv_end(csv);
    const char *record = sb_format("%.*s", (int)csv->length, csv->bytes);
    sb_csv_clear(csv);
    return record;
}

TEST(text_stays_text) {
    const char *const cells[] = {"plain", "",   "a,b", "say \"x\"", "a\nb",
                                 "=1+1",  "+x", "-x",  "@a,"};
    sb_csv csv = {0};
    for (size_t i = 0; i < SB_COUNT(cells); i++)
        sb_csv_text(&csv, cells[i]);
    assert_string_equal(ended(&csv),
                        "plain,,\"a,b\",\"say \"\"x\"\"\",\"a\nb\",'=1+1,'+x,'-x,\"'@a,\"\r\n");
    sb_csv_text(&csv, "next");
    assert_string_equal(ended(&csv), "next\r\n");
}

TEST(numbers_stay_numbers_and_the_unmeasured_is_empty) {
    sb_csv csv = {0};
    sb_csv_real(&csv, NAN);
    sb_csv_integer(&csv, -5);
    sb_csv_unsigned(&csv, UINT64_MAX);
    sb_csv_real(&csv, 123456789012.0);
    sb_csv_real(&csv, 0.1);
    assert_string_equal(ended(&csv), ",-5,18446744073709551615,123456789012,0.1\r\n");
}

static const char *random_text(unsigned short seed[3]) {
    static const char *const pieces[] = {"\"", ",", "\r", "\n", "\r\n",  " ",
                                         "=",  "-", "'",  "a",  "\u00b5"};
    const char *text = "";
    for (long left = nrand48(seed) % 6; left > 0; left--)
        text = sb_format("%s%s", text, pieces[(size_t)nrand48(seed) % SB_COUNT(pieces)]);
    return text;
}

/* Returns the cells as a reader must find them. */
static sb_strings add_random_record(sb_csv *csv, unsigned short seed[3]) {
    sb_strings cells = {0};
    csv->cells = 0;
    for (long left = 1 + nrand48(seed) % 5; left > 0; left--) {
        const char *text = random_text(seed);
        sb_csv_text(csv, text);
        SB_APPEND(cells, *text && strchr("=-\r", *text) ? sb_format("'%s", text) : text);
    }
    sb_csv_end(csv);
    return cells;
}

TEST(a_file_cut_anywhere_reads_as_its_whole_records) {
    enum { RECORDS = 4 };
    unsigned short seed[3] = {4, 5, 6};
    for (int file = 0; file < 500; file++) {
        sb_csv csv = {0};
        sb_strings written[RECORDS];
        size_t ends[RECORDS];
        for (size_t i = 0; i < RECORDS; i++) {
            written[i] = add_random_record(&csv, seed);
            ends[i] = csv.length;
        }
        sb_csv_reader reader = {0};
        for (size_t cut = 0; cut <= csv.length; cut++) {
            reader.at = csv.bytes;
            reader.end = csv.bytes + cut;
            for (size_t i = 0; i < RECORDS && ends[i] <= cut; i++) {
                assert_true(sb_csv_read(&reader));
                assert_ptr_equal(reader.at, csv.bytes + ends[i]);
                assert_int_equal(reader.cells.count, written[i].count);
                for (size_t cell = 0; cell < written[i].count; cell++)
                    assert_string_equal(reader.cells.items[cell], written[i].items[cell]);
            }
            assert_false(sb_csv_read(&reader));
        }
    }
}

TEST(every_real_survives_its_cell) {
    unsigned short seed[3] = {7, 8, 9};
    for (int i = 0; i < 5000; i++) {
        double number = ldexp(erand48(seed) - 0.5, i % 600 - 300) / 3;
        sb_csv csv = {0};
        sb_csv_real(&csv, number);
        assert_true(strtod(ended(&csv), NULL) == number);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_stays_text),
        cmocka_unit_test(numbers_stay_numbers_and_the_unmeasured_is_empty),
        cmocka_unit_test(a_file_cut_anywhere_reads_as_its_whole_records),
        cmocka_unit_test(every_real_survives_its_cell),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
