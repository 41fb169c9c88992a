/* Seeded random numbers, from the SplitMix64 generator. C leaves the order of a call's arguments and of
 * initialisers open, so give each draw a statement of its own, or events will differ between compilers. */
#ifndef TD_SRC_SIMULATION_RANDOM_H
#define TD_SRC_SIMULATION_RANDOM_H

#include <math.h>
#include <stdint.h>

/* A generator. Any state is a valid seed. */
typedef struct {
    uint64_t state;
} td_random;

/* 64 random bits. The constants are those that define SplitMix64. */
static inline uint64_t td_random_bits(td_random *random)
{
    uint64_t bits = random->state += 0x9E3779B97F4A7C15U;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBU;
    return bits ^ (bits >> 31);
}

/* Uniform from `low` up to, but not including, `high`. It uses the 53 bits that a double can hold. */
static inline double td_random_uniform(td_random *random, double low, double high)
{
    return low + (high - low) * 0x1p-53 * (double)(td_random_bits(random) >> 11);
}

static inline int td_random_chance(td_random *random, double probability)
{
    return td_random_uniform(random, 0, 1) < probability;
}

/* Exponential, with a mean of 1. */
static inline double td_random_exponential(td_random *random)
{
    return -log(1 - td_random_uniform(random, 0, 1));
}

/* Gaussian about 0, by the Box-Muller method. */
static inline double td_random_normal(td_random *random, double sigma)
{
    const double radius = sqrt(2 * td_random_exponential(random));
    return sigma * radius * cos(td_random_uniform(random, 0, 2 * M_PI));
}

/* Gamma-distributed, with a scale of 1. The fraction of `shape` is drawn by Johnk's method. */
static inline double td_random_gamma(td_random *random, double shape)
{
    double sum = 0;
    for (int whole = (int)shape; whole > 0; whole--)
        sum += td_random_exponential(random);
    const double fraction = shape - floor(shape);
    while (fraction > 0) {
        const double x = pow(td_random_uniform(random, 0, 1), 1 / fraction);
        const double y = pow(td_random_uniform(random, 0, 1), 1 / (1 - fraction));
        if (x + y <= 1 && x + y > 0)
            return sum + td_random_exponential(random) * x / (x + y);
    }
    return sum;
}

/* A Poisson count. It takes time in proportion to the mean. */
static inline int td_random_poisson(td_random *random, double mean)
{
    int count = 0;
    while ((mean -= td_random_exponential(random)) > 0)
        count++;
    return count;
}

#endif
