/* Prints the self test's result, the kind of action, and the action for each line of input.
 * A line starts with 1 if an episode does, and else with 0. With SAMPLES defined, it has noise after
 * its observation. FIELDS, if defined, calls READ for each member of the observation. */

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

#if defined(PREFIX_OBSERVATIONS)
static long observation;

static int read_observation(void) {
    return scanf("%ld", &observation) == 1;
}
#elif defined(FIELDS)
static struct prefix_observation observation[1];

#define READ(type, member) \
    for (size_t i = 0; i < sizeof observation->member / sizeof(type); i++) { \
        float value; \
        if (!read_floats(&value, 1)) return 0; \
        ((type *)&observation->member)[i] = (type)value; \
    }

static int read_observation(void) {
    FIELDS
    return 1;
}
#else
static float observation[PREFIX_OBSERVATION_SIZE];

static int read_observation(void) {
    return read_floats(observation, PREFIX_OBSERVATION_SIZE);
}
#endif

#ifdef PREFIX_STATE_SIZE
static float state[PREFIX_STATE_SIZE];
#define STATE , state
#else
#define STATE
#endif

static int read_step(void) {
    int is_first;
    if (scanf("%d", &is_first) != 1) return 0;
#ifdef PREFIX_STATE_SIZE
    if (is_first) memset(state, 0, sizeof state);
#endif
    return read_observation();
}

int main(void) {
    puts(prefix_self_test() ? "passed" : "failed");
#ifdef PREFIX_ACTIONS
    puts("indices");
    while (read_step()) {
#ifdef SAMPLES
        float noise;
        if (!read_floats(&noise, 1)) return 1;
        printf("%d\n", prefix_act(observation, noise STATE));
#else
        printf("%d\n", prefix_act(observation STATE));
#endif
    }
#else
    puts("vectors");
    while (read_step()) {
        float action[PREFIX_ACTION_SIZE];
#ifdef SAMPLES
        float noise[PREFIX_ACTION_SIZE];
        if (!read_floats(noise, PREFIX_ACTION_SIZE)) return 1;
        const int status = prefix_act(observation, noise STATE, action);
#else
        const int status = prefix_act(observation STATE, action);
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
