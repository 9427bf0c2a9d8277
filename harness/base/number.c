#include "harness/base/number.h"

#include <float.h>
#include <stdio.h>
#include <stdlib.h>

const char *sb_real_spell(double number, char buffer[SB_NUMBER_SIZE]) {
    for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(buffer, SB_NUMBER_SIZE, "%.*g", digits, number);
        if (strtod(buffer, NULL) == number)
            break;
    }
    return buffer;
}
