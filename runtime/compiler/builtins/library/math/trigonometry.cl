// Trigonometric functions and their inverses. An angle is reduced to n quarter turns and a rest r of at
// most an eighth of a turn. The host reduces angles past `trig_limit`, which need more digits of pi.

@ E=real N=any W=writable
// The rest of an angle; the low bits of *turns receive n.
$T __reduce($T angle, $U *turns) {
    $T shifted = __ir_fma(angle, ${two_over_pi}, ${rounder}), n = shifted - ${rounder};
    *turns = as_$U(shifted);
    return __ir_fma(n, -${half_pi_lower}, __ir_fma(n, -${half_pi_low}, __ir_fma(n, -${half_pi}, angle)));
}

// The same for a non-negative angle in half turns, where the reduction is exact.
$T __reduce_half_turns($T angle, $U *turns) {
    angle = __ir_fma(__ir_floor(angle * 0.5f), -2, angle);
    $T shifted = __ir_fma(angle, 2, ${rounder});
    *turns = as_$U(shifted);
    return __ir_fma(shifted - ${rounder}, -0.5f, angle) * (2 * ${half_pi});
}

// The sine of r plus some quarter turns.
$T __sine($T r, $U turns) {
    $T square = r * r;
    $T sine = __ir_fma(r * square, __sin_tail(square), r), cosine = __ir_fma(square, __cos_tail(square), 1);
    return __flip_sign(as_$I(turns << (${bits} - 1)) < 0 ? cosine : sine, as_$T(turns << (${bits} - 2)));
}

$T sin($T x) {
    $U turns;
    $T a = __ir_fabs(x), r = __reduce(a, &turns), result = __flip_sign(__sine(r, turns), x);
    if (__builtin_expect(__any(a > ${trig_limit}), 0)) result = a > ${trig_limit} ? __on_host_sin(x) : result;
    return result;
}

$T cos($T x) {
    $U turns;
    $T a = __ir_fabs(x), r = __reduce(a, &turns), result = __sine(r, turns + 1);
    if (__builtin_expect(__any(a > ${trig_limit}), 0)) result = a > ${trig_limit} ? __on_host_cos(x) : result;
    return result;
}

$T tan($T x) {
    $U turns;
    $T a = __ir_fabs(x), r = __reduce(a, &turns), result = __flip_sign(__sine(r, turns) / __sine(r, turns + 1), x);
    if (__builtin_expect(__any(a > ${trig_limit}), 0)) result = a > ${trig_limit} ? __on_host_tan(x) : result;
    return result;
}

$T sincos($T x, $W $T *cosine) {
    *cosine = cos(x);
    return sin(x);
}

// Adding zero makes a negative zero positive.
$T sinpi($T x) {
    $U turns;
    $T r = __reduce_half_turns(__ir_fabs(x), &turns);
    return __flip_sign(__sine(r, turns) + 0, x);
}

$T cospi($T x) {
    $U turns;
    $T r = __reduce_half_turns(__ir_fabs(x), &turns);
    return __sine(r, turns + 1) + 0;
}

$T tanpi($T x) { return sinpi(x) / cospi(x); }

// A right angle less `angle`. The rounded pi / 2 alone would put every result a third of an ulp off.
$T __complement($T angle) { return ${half_pi} - (angle - ${half_pi_low}); }

// The angle of a point in the first quadrant, given the lesser coordinate over the greater.
$T __angle($T ratio, $B is_steep) {
    $T square = ratio * ratio, angle = __ir_fma(ratio * square, __atan_tail(square), ratio);
    return is_steep ? __complement(angle) : angle;
}

$T atan($T x) {
    $T a = __ir_fabs(x);
    return __flip_sign(__angle(__ir_flesser(1 / a, a), a > 1), x);
}

$T atan2($T y, $T x) {
    $T a = __ir_fabs(y), b = __ir_fabs(x);
    // With a NaN these pick different operands, so the NaN spreads.
    $T ratio = __ir_flesser(a, b) / __ir_fgreater(b, a);
    $T angle = __angle(a == b ? (a == 0 ? ($T)0 : ($T)1) : ratio, a > b);
    return __flip_sign(as_$I(x) < 0 ? 2 * ${half_pi} - angle : angle, y);
}

// asin a up to a half, and beyond that acos(a) / 2.
$T __folded_asin($T a) {
    $T square = a > 0.5f ? __ir_fma(a, -0.5f, 0.5f) : a * a, s = a > 0.5f ? __ir_sqrt(square) : a;
    return __ir_fma(s * square, __asin_tail(square), s);
}

$T asin($T x) {
    $T a = __ir_fabs(x), folded = __folded_asin(a);
    return __flip_sign(a > 0.5f ? __complement(2 * folded) : folded, x);
}

$T acos($T x) {
    $T a = __ir_fabs(x), folded = __flip_sign(__folded_asin(a), x);
    return a > 0.5f ? __ir_fma(folded, 2, x < 0 ? ($T)(2 * ${half_pi}) : ($T)0) : __complement(folded);
}

// Dividing by the rounded pi keeps right angles exact.
@ E=real N=any F=asin,acos,atan
$T $Fpi($T x) { return $F(x) / (2 * ${half_pi}); }
$T atan2pi($T y, $T x) { return atan2(y, x) / (2 * ${half_pi}); }
