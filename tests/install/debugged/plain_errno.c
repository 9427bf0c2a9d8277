/* It includes nothing of the library, so only the package's flags can make its errno right. */
#include <errno.h>

int count_wrong_errnos(int own, void (*may_move)(void));

int count_wrong_errnos(int own, void (*may_move)(void)) {
    int wrong = 0;
    for (int i = 0; i < 200; i++) {
        errno = own;
        may_move();
        wrong += errno != own;
    }
    return wrong;
}
