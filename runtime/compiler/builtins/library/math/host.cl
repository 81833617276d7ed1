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
$T remquo($T x, $T y, $W int$N *quotient) {
    *quotient = (int$N)($[,(int)__host_quotient(as_ulong((double)x$.), as_ulong((double)y$.))]);
    return remainder(x, y);
}
