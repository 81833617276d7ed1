// The gamma function and its logarithm. Float is computed in double, which has the digits that cancel near the
// logarithm's zeros. Double is left to the host.

// ln |gamma(x)| for an x that a float can hold. Stirling's series is taken at |x| + 8, and the recurrence and the
// reflection formula lead back to x.
@ E=double N=any
$T __log_gamma($T x) {
    $T a = __ir_fabs(x), z = a + 8, inverse = 1 / z, square = inverse * inverse;
    $T series = __ir_fma(square, __ir_fma(square, -691.0 / 360360, 1.0 / 1188), -1.0 / 1680);
    series = __ir_fma(square, __ir_fma(square, __ir_fma(square, series, 1.0 / 1260), -1.0 / 360), 1.0 / 12);
    $T stirling = __ir_fma(z - 0.5, log(z), __ir_fma(inverse, series, ${ln_root_two_pi} - z));
    $T steps = (a + 1) * (a + 2) * ((a + 3) * (a + 4)) * ((a + 5) * (a + 6) * (a + 7));
    $T result = stirling - log(steps * (x < 0 ? 2 * ${half_pi} / __ir_fabs(sinpi(a)) : a));
    return a == ${inf} ? a : (x == 1) | (x == 2) ? ($T)0 : x < 0 ? -result : result;
}

$T tgamma($T x) { return __on_host_tgamma(x); }
$T lgamma($T x) { return __on_host_lgamma(x); }

@ E=float N=any
$T lgamma($T x) { return __ir_convert($T, __log_gamma(__ir_convert(double$N, x))); }

$T tgamma($T x) {
    $T magnitude = __ir_convert($T, exp(__log_gamma(__ir_convert(double$N, x))));
    return x == 0 ? 1 / x : x > 0 ? magnitude : x == __ir_floor(x) ? ($T)${nan} : magnitude * __gamma_sign(x);
}

@ E=real N=any W=writable
// Zero at the poles.
$T __gamma_sign($T x) {
    $T below = __ir_floor(x);
    $T alternating = (x < 0) & (__ir_floor(below / 2) * 2 != below) ? ($T)-1 : ($T)1;
    return (x <= 0) & (x == below) ? ($T)0 : alternating;
}

$T lgamma_r($T x, $W int$N *sign) {
    *sign = __ir_convert(int$N, __gamma_sign(x));
    return lgamma(x);
}
