// Logarithms, inverse hyperbolic functions and powers. Each writes its argument as (1 + f) * 2^e with
// 1 + f between the square roots of a half and of two.

// ln(1 + f) - f.
@ E=float N=any
$T __log_excess($T f) { return f * f * __log_tail(f); }

// In double precision, a series in s = f / (2 + f) needs a third of the terms.
@ E=double N=any
$T __log_excess($T f) {
    $T s = f / (2 + f), square = s * s;
    return s * __ir_fma(square, __ir_fma(square, __atanh_tail(square), ${two_thirds}), -f);
}

@ E=real N=any
// A logarithm of x, given its value in case x is positive and finite.
$T __log_or_special($T x, $T value) {
    return x > 0 ? (x < ${inf} ? value : x) : (x == 0 ? ($T)-${inf} : ($T)${nan});
}

$T log($T x) {
    $T e;
    $T f = __split(x, ${sqrt_half}, &e) - 1;
    return __log_or_special(x, __ir_fma(e, ${ln_2}, f + __ir_fma(e, ${ln_2_low}, __log_excess(f))));
}

$T log2($T x) {
    $T e;
    $T f = __split(x, ${sqrt_half}, &e) - 1;
    return __log_or_special(x, __ir_fma(f, ${log2_e}, __log_excess(f) * ${log2_e}) + e);
}

$T log10($T x) {
    $T e;
    $T f = __split(x, ${sqrt_half}, &e) - 1;
    $T low = __ir_fma(__log_excess(f), ${log10_e}, __ir_fma(f, ${log10_e_low}, e * ${log10_2_low}));
    return __log_or_special(x, __ir_fma(e, ${log10_2}, __ir_fma(f, ${log10_e}, low)));
}

$T log1p($T x) {
    $T e, sum = 1 + x;
    $T f = __split(sum, ${sqrt_half}, &e) - 1;
    $T low = __ir_fma(e, ${ln_2_low}, (x - (sum - 1)) / sum) + __log_excess(f);
    return x == 0 ? x : __log_or_special(sum, __ir_fma(e, ${ln_2}, f + low));
}

$T asinh($T x) {
    $T a = __ir_fabs(x);
    $B is_large = a > 0x1p30f;
    $T excess = __ir_fma(a, a / (1 + __ir_sqrt(__ir_fma(a, a, 1))), a);
    return __flip_sign(log1p(is_large ? a - 1 : excess) + (is_large ? ($T)${ln_2} : ($T)0), x);
}

$T acosh($T x) {
    $T t = x - 1;
    $B is_large = x > 0x1p30f;
    $T excess = t + __ir_sqrt(__ir_fma(t, t, t + t));
    return log1p(is_large ? t : excess) + (is_large ? ($T)${ln_2} : x < 1 ? ($T)${nan} : ($T)0);
}

$T atanh($T x) {
    $T a = __ir_fabs(x);
    return __flip_sign(0.5f * log1p((a + a) / (1 - a)), x);
}

// ln x as the result plus *low, with bits to spare for the largest finite power. With s = f / (2 + f),
// ln(1 + f) is 2s + 2s^3 / 3 + ..., and the first two terms carry their rounding errors along.
$T __long_log($T x, $T *low) {
    $T e;
    $T f = __split(x, ${sqrt_half}, &e) - 1;
    $T inverse = 1 / (2 + f), s = f * inverse;
    $T s_low = __ir_fma(-s, f, __ir_fma(s, -2, f)) * inverse;
    $T square = s * s, cube = square * s;

    $T first = __ir_fma(cube, ${two_thirds}, s + s);
    $T rest = __ir_fma(cube, ${two_thirds}, s + s - first);
    if (${bits} == 64) {
        $T cube_low = __ir_fma(__ir_fma(s, s, -square), s, __ir_fma(square, s, -cube));
        rest = __ir_fma(cube_low, ${two_thirds}, rest);
    }
    rest = __ir_fma(s_low, __ir_fma(square, 2, 2), rest);
    rest = __ir_fma(cube, __ir_fma(square, __atanh_tail(square), ${two_thirds_low}), rest);

    $T whole = e * ${ln_2_short}, second = whole + first;
    rest += __ir_fma(e, ${ln_2_short_low}, whole - second + first);
    $T high = second + rest;
    *low = second - high + rest;
    return __log_or_special(x, high);
}

// x^(y + y_low), with the special cases of powr.
$T __power($T x, $T y, $T y_low) {
    $T log_low;
    $T log_high = __long_log(x, &log_low), product = y * log_high;
    return __exp_of_sum(product, __ir_fma(y_low, log_high, __ir_fma(y, log_low, __ir_fma(y, log_high, -product))));
}

$T powr($T x, $T y) { return __power(x, y, ($T)0); }
$T cbrt($T x) { return __flip_sign(__power(__ir_fabs(x), ($T)(${two_thirds} / 2), ($T)(${two_thirds_low} / 2)), x); }

$T pow($T x, $T y) {
    $T a = __ir_fabs(x), halved = y * 0.5f;
    $B is_whole = __ir_ftrunc(y) == y;
    $T result = __power(a, is_whole & (a == 1) ? ($T)0 : y, ($T)0);
    result = __flip_sign(result, is_whole & (__ir_ftrunc(halved) != halved) ? x : ($T)0);
    result = !is_whole & (x < 0) & (a < ${inf}) ? ($T)${nan} : result;
    result = (y == 0) | (x == 1) ? ($T)1 : result;
    // Programs often square this way, and with a constant exponent all the rest is then dead.
    return y == 2 ? x * x : result;
}

$T pown($T x, int$N n) {
    $T y = __ir_convert($T, n);
    $T y_low = __ir_convert($T, n & ~255) - y + __ir_convert($T, n & 255);
    $T result = __flip_sign(__power(__ir_fabs(x), y, y_low), __ir_select(n & 1, x, ($T)0));
    return y == 2 ? x * x : y == 0 ? ($T)1 : result;
}

$T rootn($T x, int$N n) {
    $T degree = __ir_convert($T, n), y = 1 / degree;
    $T result = __power(__ir_select(n & 1, __ir_fabs(x), x), y, __ir_fma(-y, degree, 1) * y);
    return degree == 0 ? ($T)${nan} : __flip_sign(result, __ir_select(n & 1, x, ($T)0));
}
