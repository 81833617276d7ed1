// Maths functions that round once or not at all, and those that take a number apart.

@ E=floating N=any F=fabs,sqrt,floor,ceil,rint
$T $F($T x) { return __ir_$F(x); }
$T trunc($T x) { return __ir_ftrunc(x); }
$T fma($T a, $T b, $T c) { return __ir_fma(a, b, c); }

@ E=real N=any W=writable
$T rsqrt($T x) { return 1 / __ir_sqrt(x); }
$T mad($T a, $T b, $T c) { return __ir_fma(a, b, c); }
$T fmax($T x, $T y) { return y == y ? __ir_fgreater(x, y) : x; }
$T fmin($T x, $T y) { return y == y ? __ir_flesser(x, y) : x; }
$T fdim($T x, $T y) { return x <= y ? ($T)0 : x - y; }
$T maxmag($T x, $T y) { return __ir_fabs(x) > __ir_fabs(y) ? x : __ir_fabs(y) > __ir_fabs(x) ? y : fmax(x, y); }
$T minmag($T x, $T y) { return __ir_fabs(x) < __ir_fabs(y) ? x : __ir_fabs(y) < __ir_fabs(x) ? y : fmin(x, y); }
$T nan($U code) { return as_$T((code & ${fraction_mask}) | as_$U(($T)${nan})); }
$T copysign($T x, $T y) { return __flip_sign(__ir_fabs(x), y); }

// x, negated where y's sign bit is set.
$T __flip_sign($T x, $T y) { return as_$T(as_$U(x) ^ (as_$U(y) & ${sign_mask})); }

// Adding a full half would carry the number just below it up to one.
$T round($T x) { return __flip_sign(__ir_ftrunc(__ir_fabs(x) + ${below_one} / 2), x); }

$T fract($T x, $W $T *whole) {
    $T below = __ir_floor(x);
    *whole = below;
    return (x == 0) | isinf(x) ? __flip_sign(($T)0, x) : __ir_flesser(($T)${below_one}, x - below);
}

$T modf($T x, $W $T *whole) {
    $T truncated = __ir_ftrunc(x);
    *whole = truncated;
    return copysign(isinf(x) ? ($T)0 : x - truncated, x);
}

$T nextafter($T x, $T y) {
    $T stepped = as_$T(as_$U(x) + ((x < y) == (x > 0) ? ($U)1 : ~($U)0));
    $T next = x == 0 ? __flip_sign(as_$T(($U)1), y) : stepped;
    return isunordered(x, y) ? x + y : x == y ? y : next;
}

// Writes a positive finite x as m * 2^exponent, with m in [least, 2 * least) and least in [0.5, 1].
$T __split($T x, $E least, $T *exponent) {
    $B is_subnormal = x < ${min};
    $U start = as_$U(($T)least);
    $U bits = as_$U(is_subnormal ? x * 0x1p${fraction}f : x) + (as_$U(($T)1) - start);
    $T biased = as_$T(bits >> ${fraction} | as_$U(($T)${rounder}));
    *exponent = biased - (is_subnormal ? ($T)(${rounder} + ${bias} + ${fraction}) : ($T)(${rounder} + ${bias}));
    return as_$T((bits & ${fraction_mask}) + start);
}

// x * 2^n, rounded once if x is near one. The argument is n + `scaler`: its low bits are the sum of two
// biased exponents, and two factors reach subnormal and infinite results.
$T __scale($T x, $T shifted) {
    $U sum = as_$U(shifted), first = sum >> 1;
    return x * as_$T(first << ${fraction}) * as_$T((sum - first) << ${fraction});
}

$T frexp($T x, $W int$N *exponent) {
    $T e;
    $T m = __split(__ir_fabs(x), ($E)0.5f, &e);
    $B is_ordinary = (x != 0) & isfinite(x);
    *exponent = __ir_convert(int$N, is_ordinary ? e : ($T)0);
    return is_ordinary ? __flip_sign(m, x) : x;
}

$T ldexp($T x, int$N n) {
    $T e;
    $T m = __split(__ir_fabs(x), ($E)1, &e);
    e = __ir_flesser(__ir_fgreater(e + __ir_convert($T, n), -${exp2_limit}), ${exp2_limit});
    return (x != 0) & isfinite(x) ? __flip_sign(__scale(m, e + ${scaler}), x) : x;
}

$T logb($T x) {
    $T e;
    __split(__ir_fabs(x), ($E)1, &e);
    return x == 0 ? ($T)-${inf} : isfinite(x) ? e : __ir_fabs(x);
}

int$N ilogb($T x) { return convert_int$N_sat(x == x ? logb(x) : ($T)${inf}); }

$T hypot($T x, $T y) {
    $T square = __ir_fma(x, x, y * y);
    $B is_small = square < ${least_square}, is_large = square > ${max};
    $T scale = is_small ? ($T)${rescale} : is_large ? ($T)(1 / ${rescale}) : ($T)1;
    $T a = x * scale, b = y * scale;
    return isinf(x) | isinf(y) ? ($T)${inf} : __ir_sqrt(__ir_fma(a, a, b * b)) / scale;
}

// While the quotient fits the significand it is right or one too large, and the fused remainder is exact.
$T fmod($T x, $T y) {
    $T a = __ir_fabs(x), b = __ir_fabs(y);
    $T quotient = __ir_ftrunc(a / b);
    $T rest = __ir_fma(-quotient, b, a);
    if (__builtin_expect(__any(!(quotient < 0x1p${fraction}f) | (rest != rest)), 0)) return __on_host_fmod(x, y);
    return __flip_sign(rest < 0 ? rest + b : rest, x);
}

// The same with the nearest quotient, which may be wrong by one next to a tie but is right on it.
$T remainder($T x, $T y) {
    $T a = __ir_fabs(x), b = __ir_fabs(y);
    $T quotient = __ir_rint(a / b);
    $T rest = __ir_fma(-quotient, b, a);
    if (__builtin_expect(__any(!(quotient < 0x1p${fraction}f / 2) | (rest != rest)), 0)) return __on_host_remainder(x, y);
    return __flip_sign(__ir_fabs(rest + rest) > b ? rest - __flip_sign(b, rest) : rest, x);
}

@ E=floating N=vector
$T ldexp($T x, int n) { return ldexp(x, (int$N)n); }

// Whether a comparison holds in any lane.
@ E=int,long N=vector
int __any($T holds) { return any(holds); }
int __any(int holds) { return holds; }
