// Exponentials and hyperbolic functions. Each writes its argument as n * ln 2 + r with |r| <= ln 2 / 2,
// approximates on r, and scales by 2^n.

@ E=real N=any
// x within [-limit, limit]. A NaN stays.
$T __confine($T x, $E limit) { return __ir_flesser(($T)limit, __ir_fgreater(($T)-limit, x)); }

// e^x * 2^extra.
$T __scaled_exp($T x, $E extra) {
    x = __confine(x, ${exp_limit});
    $T shifted = __ir_fma(x, ${log2_e}, ${scaler} + extra);
    $T n = shifted - (${scaler} + extra);
    $T r = __ir_fma(n, -${ln_2_low}, __ir_fma(n, -${ln_2}, x));
    return __scale(__ir_fma(__ir_fma(__exp_tail(r), r, 1), r, 1), shifted);
}

// e^(high + low), where low is the rounding error of high. It errs so little before the last rounding
// that a result which can be represented comes out exactly.
$T __exp_of_sum($T high, $T low) {
    $T x = __confine(high, ${exp_limit});
    $T shifted = __ir_fma(x, ${log2_e}, ${scaler});
    $T n = shifted - ${scaler};
    $T r = __ir_fma(n, -${ln_2}, x);
    low = __ir_fma(n, -${ln_2_low}, x == high ? low : ($T)0);
    $T whole = r + low;
    return __scale(r + __ir_fma(whole * whole, __exp_tail(whole), low) + 1, shifted);
}

$T exp($T x) { return __scaled_exp(x, ($E)0); }

$T exp2($T x) {
    x = __confine(x, ($E)${exp2_limit});
    $T shifted = x + ${scaler};
    $T r = x - (shifted - ${scaler});
    return __scale(__ir_fma(__exp2_tail(r), r, 1), shifted);
}

$T exp10($T x) {
    $T high = x * ${ln_10};
    return __exp_of_sum(high, __ir_fma(x, ${ln_10_low}, __ir_fma(x, ${ln_10}, -high)));
}

// (e^x - 1) / 2 for an x that neither overflows nor is subnormal. Halving keeps 2^n finite.
$T __half_expm1($T x) {
    $T shifted = __ir_fma(x, ${log2_e}, ${rounder} + (${bias} - 1));
    $T n = shifted - (${rounder} + (${bias} - 1));
    $T r = __ir_fma(n, -${ln_2_low}, __ir_fma(n, -${ln_2}, x));
    $T scale = as_$T(as_$U(shifted) << ${fraction});
    return __ir_fma(scale, __ir_fma(r * r, __exp_tail(r), r), scale - 0.5f);
}

$T expm1($T x) {
    $T confined = __ir_flesser(($T)${overflowing_exp}, __ir_fgreater(($T)-40, x));
    return __ir_fabs(x) < 0x1p-60f ? x : 2 * __half_expm1(confined);
}

$T cosh($T x) {
    $T rising = __scaled_exp(__ir_fabs(x), ($E)-1);
    return rising + 0.25f / rising;
}

$T sinh($T x) {
    $T a = __ir_fabs(x), square = x * x;
    $T rising = __scaled_exp(a, ($E)-1);
    return __flip_sign(a < 1 ? __ir_fma(a * square, __sinh_tail(square), a) : rising - 0.25f / rising, x);
}

$T tanh($T x) {
    $T a = __ir_flesser(($T)20, __ir_fabs(x));
    $T t = __half_expm1(a + a);
    return __flip_sign(t / (t + 1), x);
}

$T erf($T x) {
    $T a = __ir_flesser(($T)${saturated_erf}, __ir_fabs(x));
    $T small = __ir_fma(a, __erf_tail(a * a), a);
    $T exponent = __erfc_log2(a - 1), shifted = exponent + (${rounder} + ${bias});
    $T r = exponent - (shifted - (${rounder} + ${bias}));
    $T large = __ir_fma(__ir_fma(__exp2_tail(r), r, 1), -as_$T(as_$U(shifted) << ${fraction}), 1);
    return __flip_sign(a < 1 ? small : large, x);
}

// e^(a^2) * erfc(a) falls like 1 / a, so it is smooth in u = a / (a + 2).
$T erfc($T x) {
    $T a = __ir_flesser(($T)${vanished_erfc}, __ir_fabs(x));
    $T inverse = 1 / (a + 2), u = a * inverse, square = a * a;
    $T scaled = __ir_fma(u, __erfc_scaled(u - 0.5f), 1) * (inverse + inverse);
    $T tail = scaled * __exp_of_sum(-square, __ir_fma(-a, a, square));
    return x < 0 ? 2 - tail : tail;
}
