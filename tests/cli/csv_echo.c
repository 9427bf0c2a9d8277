/* Writes its arguments through the harness's CSV writer, for test_csv_round_trip.py. The first
 * letter of each says what it is: text, real, integer, unsigned, or the end of a record. */
#include "harness/base/csv.h"

#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv) {
    sb_csv csv = {0};
    for (int i = 1; i < argc; i++) {
        const char *value = argv[i] + 1;
        switch (argv[i][0]) {
        case 't':
            sb_csv_text(&csv, value);
            break;
        case 'r':
            sb_csv_real(&csv, strtod(value, NULL));
            break;
        case 'i':
            sb_csv_integer(&csv, strtoll(value, NULL, 10));
            break;
        case 'u':
            sb_csv_unsigned(&csv, strtoull(value, NULL, 10));
            break;
        default:
            sb_csv_end(&csv);
            if (sb_csv_write(&csv, STDOUT_FILENO) != 0)
                return 1;
            sb_csv_clear(&csv);
        }
    }
    return 0;
}
