// Calls a plug-in that is linked as a static library.

#include <stdio.h>

double left(void);

int main(void) {
    printf("%g\n", left());
}
