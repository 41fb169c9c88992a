/* Elementary functions built from + - * / and sqrt, which every device rounds alike. Those of libm and CUDA
 * differ in the last bit, so a cut on them could give another answer on a GPU. Each function here is good to
 * a few units in the last place, unless it says otherwise. */
#ifndef TD_KERNELS_MATHS_H
#define TD_KERNELS_MATHS_H

#include "kernels/constants.h"
#include "kernels/vector.h"

/* The angle of (x, y), from -pi to pi. It is 0 at the origin. */
TD_INLINE td_vf td_atan2(td_vf y, td_vf x)
{
    const float tan_pi_over_8 = 0.41421356F;
    const float tiny = 1e-30F; /* avoids 0 / 0 at the origin */
    const td_vf zero = td_splat(0), ax = td_abs(x), ay = td_abs(y);
    const td_vf small = td_min(ax, ay), large = td_max(td_max(ax, ay), td_splat(tiny));
    /* An angle above pi / 8 is turned back by pi / 4. Eight terms of Taylor's series are then enough. */
    const td_mask turned = td_less(large * tan_pi_over_8, small);
    const td_vf t = td_select(turned, small - large, small) / td_select(turned, small + large, large),
                t2 = t * t;
    td_vf series = td_splat(-1.0F / 15);
    series = (((series * t2 + 1.0F / 13) * t2 - 1.0F / 11) * t2 + 1.0F / 9) * t2 - 1.0F / 7;
    series = (series * t2 + 1.0F / 5) * t2 - 1.0F / 3;
    td_vf angle = series * t2 * t + t + td_select(turned, td_splat(TD_PI / 4), zero);
    angle = td_select(td_less(ax, ay), TD_PI / 2 - angle, angle);
    angle = td_select(td_less(x, zero), TD_PI - angle, angle);
    return td_select(td_less(y, zero), -angle, angle);
}

/* The natural logarithm of a positive, normal float. */
TD_INLINE td_vf td_log(td_vf value)
{
    const int32_t root_half = 0x3F3504F3; /* the bits of sqrt(1/2): mantissas then lie on either side of 1 */
    const td_vi shifted = td_to_bits(value) - root_half;
    const td_vf mantissa = td_from_bits((shifted & 0x7FFFFF) + root_half);
    /* log(m) = 2 atanh((m - 1) / (m + 1)), by its series. */
    const td_vf s = (mantissa - 1.0F) / (mantissa + 1.0F), s2 = s * s;
    const td_vf series = (((s2 * (2.0F / 9) + 2.0F / 7) * s2 + 2.0F / 5) * s2 + 2.0F / 3) * s2 + 2.0F;
    return td_to_float(shifted >> 23) * TD_LN2 + series * s;
}

/* An upper bound on the square root, at most 6.1% too high, with far less latency than td_sqrt. The shift
 * halves the exponent, and the constant restores its bias and rounds up. */
TD_INLINE td_vf td_sqrt_bound(td_vf value)
{
    return td_from_bits((td_to_bits(value) >> 1) + 0x1FC00001);
}

/* The pseudorapidity of a point. */
TD_INLINE td_vf td_eta(td_vf r, td_vf z)
{
    const float least_r = 1e-6F; /* mm; keeps eta finite on the axis */
    const td_vf tau = td_abs(z) / td_max(r, td_splat(least_r)), eta = td_log(tau + td_sqrt(1.0F + tau * tau));
    return td_select(td_less(z, td_splat(0)), -eta, eta);
}

/* A NaN stays a NaN. From sm_80 that is one instruction, and otherwise a GPU's comparison and choice. */
TD_INLINE td_vf td_zero_if_negative(td_vf value)
{
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    asm("max.NaN.f32 %0, %0, 0f00000000;" : "+f"(value));
    return value;
#else
    return td_max(td_splat(0), value);
#endif
}

/* The exponential. It saturates at exp(-87) and exp(88), to stay a normal float. It uses td_fma, so its last
 * bits vary between devices. */
TD_INLINE td_vf td_exp(td_vf value)
{
    /* exp(x) = 2^n exp(r), with n the integer nearest x / ln 2. Adding 1.5 * 2^23 rounds to that integer and
     * leaves it in the low bits. ln 2 is split in two, so that n times the first part is exact. */
    const float round_to_integer = 0x1.8p23F, ln2_high = 0x1.62e4p-1F, ln2_low = 0x1.7f7d1cp-20F;
    const td_vf x = td_min(td_splat(88), td_max(td_splat(-87), value));
    const td_vf rounded = td_fma(x, td_splat(1 / TD_LN2), td_splat(round_to_integer)),
                n = rounded - round_to_integer;
    const td_vf r = td_fma(n, td_splat(-ln2_low), td_fma(n, td_splat(-ln2_high), x));
    td_vf series = td_fma(r, td_splat(1.0F / 720), td_splat(1.0F / 120));
    series = td_fma(td_fma(series, r, td_splat(1.0F / 24)), r, td_splat(1.0F / 6));
    series = td_fma(td_fma(td_fma(series, r, td_splat(0.5F)), r, td_splat(1)), r, td_splat(1));
    return series * td_from_bits((((td_to_bits(rounded) & 0xFFFF) + 127) & 0xFF) << 23);
}

#endif
