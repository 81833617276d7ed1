// Cheaper forms of functions, within the looser bounds of -cl-unsafe-math-optimizations. Under that option
// a call of NAME goes to the `__relaxed_NAME` with the same parameters, if there is one.

@ E=float N=any F=sin,cos W=writable
// Past a few million the reduction fails. The result is then arbitrary, but bounded.
$T __relaxed_$F($T x) { return native_$F(__confine(x, 0x1p22f)); }

$T __relaxed_sincos($T x, $W $T *cosine) {
    *cosine = __relaxed_cos(x);
    return __relaxed_sin(x);
}

$T __relaxed_exp10($T x) { return exp2(x * ${log2_10}); }
$T __relaxed_powr($T x, $T y) { return exp2(y * log2(x)); }

$T __relaxed_pow($T x, $T y) {
    $T halved = y * 0.5f, magnitude = __relaxed_powr(__ir_fabs(x), y);
    $T result = __flip_sign(magnitude, __ir_ftrunc(halved) != halved ? x : ($T)0);
    return y == 2 ? x * x : y == 0 ? ($T)1 : result;
}

$T __relaxed_pown($T x, int$N n) {
    $T result = __flip_sign(__relaxed_powr(__ir_fabs(x), __ir_convert($T, n)), __ir_select(n & 1, x, ($T)0));
    return n == 2 ? x * x : n == 0 ? ($T)1 : result;
}

$T __relaxed_cbrt($T x) { return __flip_sign(__relaxed_powr(__ir_fabs(x), ($T)(${two_thirds} / 2)), x); }
