// Rare functions, and rare arguments of common ones. The host computes them lane by lane in double precision.

@ E=real N=any F=sin,cos,tan,tgamma,lgamma G=fmod,remainder W=writable
$T __on_host_$F($T x) { return ($T)($[,($E)as_double(__host_$F(as_ulong((double)x$.)))]); }

$T __on_host_$G($T x, $T y) {
    return ($T)($[,($E)as_double(__host_$G(as_ulong((double)x$.), as_ulong((double)y$.)))]);
}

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
