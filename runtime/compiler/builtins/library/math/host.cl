// Rare functions, and rare arguments of common ones. The host computes them lane by lane in double precision.

@ E=real N=-,2,3,4 F=sin,cos,tan,tgamma,lgamma G=fmod,remainder
$T __on_host_$F($T x) { return ($T)($[,($E)as_double(__host_$F(as_ulong((double)x$.)))]); }

$T __on_host_$G($T x, $T y) {
    return ($T)($[,($E)as_double(__host_$G(as_ulong((double)x$.), as_ulong((double)y$.)))]);
}

// A loop keeps the code for wide vectors short.
@ E=real N=8,16 F=sin,cos,tan,tgamma,lgamma G=fmod,remainder
$T __on_host_$F($T x) {
    $E *lanes = ($E *)&x;
    __attribute__((opencl_unroll_hint(1))) for (int i = 0; i < $L; i++) lanes[i] = __on_host_$F(lanes[i]);
    return x;
}

$T __on_host_$G($T x, $T y) {
    $E *xs = ($E *)&x, *ys = ($E *)&y;
    __attribute__((opencl_unroll_hint(1))) for (int i = 0; i < $L; i++) xs[i] = __on_host_$G(xs[i], ys[i]);
    return x;
}

@ E=real N=any W=writable
$T tgamma($T x) { return __on_host_tgamma(x); }
$T lgamma($T x) { return __on_host_lgamma(x); }
$T remainder($T x, $T y) { return __on_host_remainder(x, y); }

$T lgamma_r($T x, $W int$N *sign) {
    $T below = __ir_floor(x);
    $T alternating = (x < 0) & (__ir_floor(below / 2) * 2 != below) ? ($T)-1 : ($T)1;
    *sign = __ir_convert(int$N, (x <= 0) & (x == below) ? ($T)0 : alternating);
    return lgamma(x);
}

$T remquo($T x, $T y, $W int$N *quotient) {
    *quotient = (int$N)($[,(int)__host_quotient(as_ulong((double)x$.), as_ulong((double)y$.))]);
    return remainder(x, y);
}
