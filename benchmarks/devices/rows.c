/* Reads rows of int32 readings from the file `readings`. For each it writes the scores and the class to `results`.
 * On a Cortex-M0 this is the whole firmware. It reaches the files by semihosting, and ends by writing the most stack
 * that a prediction took. */
#include "model.h"

static int32_t readings[FSREG_N_FEATURES], results[FSREG_N_SCORES + 1];
static int16_t x[FSREG_N_FEATURES];

static inline __attribute__((always_inline)) void predict(void)
{
    for (int j = 0; j < FSREG_N_FEATURES; j++) x[j] = fsreg_input(j, readings[j]);
    fsreg_scores(x, results);
#ifdef FSREG_N_CLASSES
    results[FSREG_N_SCORES] = fsreg_predict(x);
#endif
}

#ifndef __ARM_ARCH_6M__
#include <stdio.h>

int main(void)
{
    FILE *in = fopen("readings", "rb"), *out = fopen("results", "wb");
    while (fread(readings, sizeof readings, 1, in)) {
        predict();
        fwrite(results, sizeof results, 1, out);
    }
    return fclose(in) || fclose(out);
}
#else
enum { OPEN = 1, WRITE = 5, READ = 6, EXIT = 0x20, PAINTED_WORDS = 1024, PAINT = 0x5A5AA5A5 };

static inline __attribute__((always_inline)) uint32_t host(uint32_t call, uint32_t a, uint32_t b, uint32_t c)
{
    volatile uint32_t block[3] = {a, b, c};
    register uint32_t r0 __asm__("r0") = call, r1 __asm__("r1") = (uint32_t)block;
    __asm__ volatile("bkpt 0xAB" : "+r"(r0) : "r"(r1) : "memory");
    return r0;
}

void reset(void)
{
    const uint32_t in = host(OPEN, (uint32_t) "readings", 1, 8), out = host(OPEN, (uint32_t) "results", 5, 7);
    volatile uint32_t *top;
    __asm__ volatile("mov %0, sp" : "=r"(top));
    for (int i = 1; i <= PAINTED_WORDS; i++) top[-i] = PAINT;
    while (host(READ, in, (uint32_t)readings, sizeof readings) == 0) {
        predict();
        host(WRITE, out, (uint32_t)results, sizeof results);
    }
    results[0] = PAINTED_WORDS;
    while (top[-results[0]] == PAINT) results[0]--;
    results[0] *= 4;
    host(WRITE, out, (uint32_t)results, 4);
    host(EXIT, 0x20026, 0, 0);
}

__attribute__((section(".vectors"), used)) static const uintptr_t vectors[] = {0x20004000, (uintptr_t)reset};
#endif
