#include "harness/base/note.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void sb_append_item(char *text, size_t size, const char *separator, const char *format, ...) {
    char item[1024];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(item, sizeof item, format, arguments);
    va_end(arguments);
    size_t used = strlen(text);
    if (length > 0)
        snprintf(text + used, size - used, "%s%s", used ? separator : "", item);
}
