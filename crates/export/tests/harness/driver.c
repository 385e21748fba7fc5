/* Prints the self test's result, the kind of action, and the action for each line of input. */

#include "policy.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#ifdef PREFIX_OBSERVATIONS
static long observation;

static int read_observation(void) {
    return scanf("%ld", &observation) == 1;
}
#else
static float observation[PREFIX_OBSERVATION_SIZE];

static int read_observation(void) {
    for (size_t i = 0; i < PREFIX_OBSERVATION_SIZE; i++) {
        uint32_t bits;
        if (scanf("%" SCNu32, &bits) != 1) return 0;
        memcpy(&observation[i], &bits, sizeof bits);
    }
    return 1;
}
#endif

int main(void) {
    puts(prefix_self_test() ? "passed" : "failed");
#ifdef PREFIX_ACTIONS
    puts("indices");
    while (read_observation()) printf("%d\n", prefix_act(observation));
#else
    puts("vectors");
    while (read_observation()) {
        float action[PREFIX_ACTION_SIZE];
        if (prefix_act(observation, action) != -1) {
            for (size_t i = 0; i < PREFIX_ACTION_SIZE; i++) {
                uint32_t bits;
                memcpy(&bits, &action[i], sizeof bits);
                printf("%" PRIu32 " ", bits);
            }
        }
        putchar('\n');
    }
#endif
    return 0;
}
