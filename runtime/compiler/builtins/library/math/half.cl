// Maths, common and geometric functions of half. Most are the float function, rounded: float has the range and
// more than twice the digits, so an exact or correctly rounded result stays so.

@ E=half N=any
float$N __widen($T x) { return __ir_convert(float$N, x); }
$T __narrow(float$N x) { return __ir_convert($T, x); }

@ E=half N=any F=acos,acosh,acospi,asin,asinh,asinpi,atan,atanh,atanpi,cbrt,cosh,cospi,erf,erfc,expm1,lgamma,log1p,logb
$T $F($T x) { return __narrow($F(__widen(x))); }

@ E=half N=any F=round,rsqrt,sinh,sinpi,tanh,tanpi,tgamma,degrees,radians,sign
$T $F($T x) { return __narrow($F(__widen(x))); }

@ E=half N=any F=atan2,atan2pi,fdim,fmax,fmin,maxmag,minmag,pow,powr,max,min,step
$T $F($T x, $T y) { return __narrow($F(__widen(x), __widen(y))); }

@ E=half N=any F=mad,clamp,mix,smoothstep G=ldexp,pown,rootn
$T $F($T x, $T y, $T z) { return __narrow($F(__widen(x), __widen(y), __widen(z))); }
$T $G($T x, int$N n) { return __narrow($G(__widen(x), n)); }
int$N ilogb($T x) { return ilogb(__widen(x)); }

// No half is a subnormal float or a huge angle, so the native functions are accurate on all of them.
@ E=half N=any F=cos,exp,exp2,exp10,log,log2,log10 G=sin,tan
$T $F($T x) { return __narrow(native_$F(__widen(x))); }
$T $G($T x) { return __narrow(__flip_sign(native_$G(__ir_fabs(__widen(x))), __widen(x))); }

$T hypot($T x, $T y) {
    float$N a = __widen(x), b = __widen(y);
    return __narrow(isinf(a) | isinf(b) ? (float$N)as_float(0x7f800000) : __ir_sqrt(__ir_fma(a, a, b * b)));
}

// A quotient of halves is below 2^40, so as a double it rounds to the right integer.
double$N __ratio($T x, $T y) { return __ir_fabs(__ir_convert(double$N, x) / __ir_convert(double$N, y)); }
$T fmod($T x, $T y) { return __rest(x, y, __ir_ftrunc(__ratio(x, y))); }
$T remainder($T x, $T y) { return __rest(x, y, __ir_rint(__ratio(x, y))); }

$T __rest($T x, $T y, double$N quotient) {
    double$N a = __ir_fabs(__ir_convert(double$N, x)), b = __ir_fabs(__ir_convert(double$N, y));
    return __narrow(__flip_sign(__ir_convert(float$N, quotient == 0 ? a : __ir_fma(-quotient, b, a)), __widen(x)));
}

// The functions that work on the bits.
@ E=half N=any
$T copysign($T x, $T y) { return bitselect(x, y, as_$T(($U)${sign_mask})); }
$T nan($U code) { return as_$T(($U)((code & ${fraction_mask}) | as_$U(($T)${nan}))); }

$T nextafter($T x, $T y) {
    $T stepped = as_$T(($U)(as_$U(x) + ((x < y) == (x > 0) ? ($U)1 : ($U)0xffff)));
    $T next = x == 0 ? copysign(as_$T(($U)1), y) : stepped;
    return isunordered(x, y) ? x + y : x == y ? y : next;
}

// The functions with a second result.
@ E=half N=any W=writable F=frexp,lgamma_r
$T $F($T x, $W int$N *second) { return __narrow($F(__widen(x), second)); }

$T remquo($T x, $T y, $W int$N *quotient) {
    double$N whole = __ir_rint(__ratio(x, y));
    int$N low = convert_int$N_sat(__ir_fma(__ir_floor(whole / 128), -128, whole));
    *quotient = __ir_select(signbit(x) ^ signbit(y), -low, low);
    return remainder(x, y);
}

$T fract($T x, $W $T *whole) {
    float$N below, rest = fract(__widen(x), &below);
    *whole = __narrow(below);
    return __narrow(__ir_flesser((float$N)(float)${below_one}, rest));
}

$T modf($T x, $W $T *whole) {
    float$N truncated, rest = modf(__widen(x), &truncated);
    *whole = __narrow(truncated);
    return __narrow(rest);
}

$T sincos($T x, $W $T *cosine) {
    *cosine = cos(x);
    return sin(x);
}

// No sum of squares of halves leaves the range of float.
@ E=half N=-,2,3,4
half dot($T p, $T q) { return __narrow(dot(__widen(p), __widen(q))); }
half length($T p) { return __narrow(fast_length(__widen(p))); }
half distance($T p, $T q) { return __narrow(fast_distance(__widen(p), __widen(q))); }
$T normalize($T p) { return __narrow(normalize(__widen(p))); }

@ E=half N=3,4
$T cross($T p, $T q) { return __narrow(cross(__widen(p), __widen(q))); }
