/* Stacks that hand over to each other. On x86-64 a switch is a few instructions; elsewhere it is ucontext's,
 * which makes a system call. */
#ifndef TD_TESTS_EMULATOR_FIBRE_H
#define TD_TESTS_EMULATOR_FIBRE_H

#include <sanitizer/common_interface_defs.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include "tests/emulator/emulator.h"

namespace emulator
{

struct fibre {
    const void *stack;
    size_t stack_bytes;
#ifdef __x86_64__
    void *resume_stack, *resume_code, *resume_frame;
#else
    ucontext_t context;
#endif
};

/* `entry` calls arrive(nullptr) first, and never returns. */
static inline void create(fibre *self, void (*entry)())
{
    const size_t bytes = 512 << 10, guard = getpagesize();
    char *pages =
        (char *)mmap(nullptr, guard + bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED || mprotect(pages, guard, PROT_NONE) != 0)
        fault("no memory for a stack");
    static size_t created; /* stacks are staggered, or their tops would compete for one set of the cache */
    self->stack = pages + guard;
    self->stack_bytes = bytes - created++ * 320;
#ifdef __x86_64__
    self->resume_stack = pages + guard + self->stack_bytes - sizeof(void *); /* as if just called */
    self->resume_code = (void *)entry;
#else
    getcontext(&self->context);
    self->context.uc_stack.ss_sp = pages + guard;
    self->context.uc_stack.ss_size = self->stack_bytes;
    makecontext(&self->context, entry, 0);
#endif
}

#ifdef __SANITIZE_ADDRESS__
static fibre *departed;
#endif

static inline void arrive([[maybe_unused]] void *fake_stack)
{
#ifdef __SANITIZE_ADDRESS__ /* this is also how a thread's own stack comes to be known */
    __sanitizer_finish_switch_fiber(fake_stack, &departed->stack, &departed->stack_bytes);
#endif
}

static inline __attribute__((always_inline)) void switch_fibres(fibre *from, fibre *to)
{
    void *fake_stack = nullptr;
#ifdef __SANITIZE_ADDRESS__
    departed = from;
    __sanitizer_start_switch_fiber(&fake_stack, to->stack, to->stack_bytes);
#endif
#ifdef __x86_64__
    /* Every register is declared lost, so the compiler saves only those in use. */
    void **save = &from->resume_stack, **load = &to->resume_stack;
    asm volatile("leaq 1f(%%rip), %%rax\n"
                 "movq %%rsp, (%0); movq %%rax, 8(%0); movq %%rbp, 16(%0)\n"
                 "movq (%1), %%rsp; movq 16(%1), %%rbp; jmp *8(%1)\n"
                 "1:"
                 : "+D"(save), "+S"(load)
                 :
                 : "rax", "rbx", "rcx", "rdx", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15", "xmm0",
                   "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11",
                   "xmm12", "xmm13", "xmm14", "xmm15",
#ifdef __AVX512F__
                   "xmm16", "xmm17", "xmm18", "xmm19", "xmm20", "xmm21", "xmm22", "xmm23", "xmm24", "xmm25",
                   "xmm26", "xmm27", "xmm28", "xmm29", "xmm30", "xmm31", "k0", "k1", "k2", "k3", "k4", "k5",
                   "k6", "k7",
#endif
                   "memory", "cc");
#else
    swapcontext(&from->context, &to->context);
#endif
    arrive(fake_stack);
}

} // namespace emulator

#endif
