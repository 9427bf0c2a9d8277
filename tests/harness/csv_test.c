#include "harness/csv.h"
#include "harness/text.h"
#include "tests/support/test.h"

#include <math.h>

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

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_stays_text),
        cmocka_unit_test(numbers_stay_numbers_and_the_unmeasured_is_empty),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
