// The half_ and native_ functions. The native ones drop the care for subnormal numbers and huge angles,
// and keep about six digits on ordinary arguments.

@ E=float N=any F=cos,exp,exp2,exp10,log,log2,log10,rsqrt,sin,sqrt,tan G=rsqrt,sqrt K=half,native
$T half_$F($T x) { return $F(x); }
$T half_powr($T x, $T y) { return powr(x, y); }
$T $K_divide($T x, $T y) { return x / y; }
$T $K_recip($T x) { return 1 / x; }
$T native_$G($T x) { return $G(x); }

$T native_exp2($T x) {
    x = __ir_flesser(($T)128, __ir_fgreater(($T)-127, x));
    $T shifted = x + (${rounder} + ${bias}), r = x - (shifted - (${rounder} + ${bias}));
    return __ir_fma(__exp2_tail(r), r, 1) * as_$T(as_$U(shifted) << ${fraction});
}

$T native_log2($T x) {
    $I offset = as_$I(as_$U(x) - as_uint(${sqrt_half}));
    $T f = as_$T((offset & 0x7fffff) + as_int(${sqrt_half})) - 1;
    return __log_or_special(x, __ir_fma(f, __log2_ratio(f), __ir_convert($T, offset >> ${fraction})));
}

$T native_exp($T x) { return native_exp2(x * ${log2_e}); }
$T native_exp10($T x) { return native_exp2(x * (1 / ${log10_2})); }
$T native_log($T x) { return native_log2(x) * ${ln_2}; }
$T native_log10($T x) { return native_log2(x) * ${log10_2}; }
$T native_powr($T x, $T y) { return native_exp2(y * native_log2(x)); }

// The sine of x minus n half turns, negated if the integer in the low bits of `shifted` is odd.
$T __native_sine($T x, $T n, $T shifted) {
    $T r = __ir_fma(n, -2 * ${half_pi_low}, __ir_fma(n, -2 * ${half_pi}, x)), square = r * r;
    return __flip_sign(__ir_fma(r * square, __wide_sin_tail(square), r), as_$T(as_$U(shifted) << 31));
}

$T native_sin($T x) {
    $T shifted = __ir_fma(x, ${two_over_pi} / 2, ${rounder});
    return __native_sine(x, shifted - ${rounder}, shifted);
}

$T native_cos($T x) {
    $T shifted = __ir_fma(x, ${two_over_pi} / 2, 0.5f) + ${rounder};
    return __native_sine(x, shifted - ${rounder} - 0.5f, shifted);
}

$T native_tan($T x) { return native_sin(x) / native_cos(x); }
