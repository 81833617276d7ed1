// The common functions.

@ E=real N=any
$T clamp($T x, $T low, $T high) { return fmin(fmax(x, low), high); }
$T degrees($T x) { return x * ${degrees_per_radian}; }
$T radians($T x) { return x * ${radians_per_degree}; }
$T max($T x, $T y) { return __ir_fgreater(y, x); }
$T min($T x, $T y) { return __ir_flesser(y, x); }
$T mix($T x, $T y, $T a) { return __ir_fma(y - x, a, x); }
$T step($T edge, $T x) { return x < edge ? ($T)0 : ($T)1; }
$T sign($T x) { return x > 0 ? ($T)1 : x < 0 ? ($T)-1 : x == x ? x : ($T)0; }

$T smoothstep($T low, $T high, $T x) {
    $T t = __ir_flesser(__ir_fgreater((x - low) / (high - low), 0), 1);
    return t * t * __ir_fma(t, -2, 3);
}

@ E=floating N=vector M=min,max,fmin,fmax
$T $M($T x, $E y) { return $M(x, ($T)y); }
$T clamp($T x, $E low, $E high) { return clamp(x, ($T)low, ($T)high); }
$T mix($T x, $T y, $E a) { return mix(x, y, ($T)a); }
$T step($E edge, $T x) { return step(($T)edge, x); }
$T smoothstep($E low, $E high, $T x) { return smoothstep(($T)low, ($T)high, x); }
