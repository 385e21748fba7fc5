/* Prints the self test's result, the kind of action, and the action for each line of input.
 * With SAMPLES defined, a line has noise after its observation. */

#include "policy.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static inline int read_floats(float values[], size_t count) {
    for (size_t i = 0; i < count; i++) {
        uint32_t bits;
        if (scanf("%" SCNu32, &bits) != 1) return 0;
        memcpy(&values[i], &bits, sizeof bits);
    }
    return 1;
}

#ifdef PREFIX_OBSERVATIONS
static long observation;

static int read_observation(void) {
    return scanf("%ld", &observation) == 1;
}
#else
static float observation[PREFIX_OBSERVATION_SIZE];

static int read_observation(void) {
    return read_floats(observation, PREFIX_OBSERVATION_SIZE);
}
#endif

int main(void) {
    puts(prefix_self_test() ? "passed" : "failed");
#ifdef PREFIX_ACTIONS
    puts("indices");
    while (read_observation()) {
#ifdef SAMPLES
        float noise;
        if (!read_floats(&noise, 1)) return 1;
        printf("%d\n", prefix_act(observation, noise));
#else
        printf("%d\n", prefix_act(observation));
#endif
    }
#else
    puts("vectors");
    while (read_observation()) {
        float action[PREFIX_ACTION_SIZE];
#ifdef SAMPLES
        float noise[PREFIX_ACTION_SIZE];
        if (!read_floats(noise, PREFIX_ACTION_SIZE)) return 1;
        const int status = prefix_act(observation, noise, action);
#else
        const int status = prefix_act(observation, action);
#endif
        if (status != -1) {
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
