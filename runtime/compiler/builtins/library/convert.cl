// Explicit conversions from element type E to element type D.

// Between integers, rounding means nothing.
@ D=integer E=integer N=any R=rounding
$D$N convert_$D$N$R($T x) { return __ir_convert($D$N, x); }

$D$N convert_$D$N_sat$R($T x) {
    if ((long)${D.min} > (long)${min}) x = __ir_${s}max(x, ($T)${D.min});
    if ((ulong)${D.max} < (ulong)${max}) x = __ir_${s}min(x, ($T)${D.max});
    return __ir_convert($D$N, x);
}

// From floating point to an integer: round, then truncate.
@ D=integer E=real N=any R=-,_rtz S=-,_sat
$D$N convert_$D$N$R($T x) { return __ir_convert($D$N, x); }
$D$N convert_$D$N_sat_rtz($T x) { return convert_$D$N_sat(x); }
$D$N convert_$D$N$S_rte($T x) { return convert_$D$N$S(__ir_rint(x)); }
$D$N convert_$D$N$S_rtp($T x) { return convert_$D$N$S(__ir_ceil(x)); }
$D$N convert_$D$N$S_rtn($T x) { return convert_$D$N$S(__ir_floor(x)); }

@ D=char,uchar,short,ushort E=real N=any
$D$N convert_$D$N_sat($T x) {
    if (${D.min} < 0) x = x == x ? x : ($T)0;
    return __ir_convert($D$N, __ir_convert(int$N, __ir_flesser(__ir_fgreater(x, ${D.min}), ${D.max})));
}

// The greatest value may round up to a power of two, so it cannot be clamped to before converting.
@ D=int,uint,long,ulong E=real N=any
$D$N convert_$D$N_sat($T x) {
    if (${D.min} != 0) x = x == x ? x : ($T)0;
    $D$N truncated = __ir_convert($D$N, __ir_fgreater(x, ${D.min}));
    return __ir_select(x >= ($E)${D.max}, ($D$N)${D.max}, truncated);
}

// To floating point: round to nearest, and step back if that went the wrong way.
@ D=real E=integer,real N=any R=-,_rte
$D$N convert_$D$N$R($T x) { return __ir_convert($D$N, x); }

@ D=real E=char,uchar,short,ushort,float N=any R=_rtz,_rtp,_rtn
$D$N convert_$D$N$R($T x) { return __ir_convert($D$N, x); }

@ E=int,uint,double N=any R=_rtz,_rtp,_rtn
double$N convert_double$N$R($T x) { return __ir_convert(double$N, x); }

float$N convert_float$N$R($T x) {
    float$N nearest = __ir_convert(float$N, x);
    double$N excess = __ir_convert(double$N, nearest) - __ir_convert(double$N, x);
    int$N above = __ir_convert(int$N, excess > 0), below = __ir_convert(int$N, excess < 0);
    return as_float$N(__redirect$R(as_int$N(nearest), above, below));
}

@ D=real E=long,ulong N=any R=_rtz,_rtp,_rtn
$D$N convert_$D$N$R($T x) {
    $D$N nearest = __ir_convert($D$N, x);
    $T back = __ir_convert($T, nearest);
    ${D.signed}$N outside = nearest >= ($D)${max};
    ${D.signed}$N above = __ir_convert(${D.signed}$N, back > x) | outside;
    ${D.signed}$N below = __ir_convert(${D.signed}$N, back < x) & ~outside;
    return as_$D$N(__redirect$R(as_${D.signed}$N(nearest), above, below));
}

// Given the bits of the nearest number, and whether it lies above or below the exact one,
// these give the bits under a directed rounding mode.
@ E=short,int,long N=any
$T __redirect_rtz($T bits, $T above, $T below) { return (bits < ($T)0 ? below : above) ? bits - ($T)1 : bits; }
$T __redirect_rtp($T bits, $T above, $T below) { return below ? bits + (bits < ($T)0 ? ($T)-1 : ($T)1) : bits; }
$T __redirect_rtn($T bits, $T above, $T below) { return above ? bits + (bits < ($T)0 ? ($T)1 : ($T)-1) : bits; }

// A half is exact as a float. So is every integer in the range of half, and the others stay out of that range.
@ D=integer E=half N=any R=rounding S=-,_sat
$D$N convert_$D$N$S$R($T x) { return convert_$D$N$S$R(__widen(x)); }

@ D=floating E=half N=any R=rounding
$D$N convert_$D$N$R($T x) { return __ir_convert($D$N, x); }

@ E=integer N=any R=rounding
half$N convert_half$N$R($T x) { return as_half$N(__to_half$R(__ir_convert(float$N, x))); }

@ E=real N=any R=rounding
half$N convert_half$N$R($T x) { return as_half$N(__to_half$R(x)); }

@ E=float N=any R=-,_rte
ushort$N __to_half$R($T x) { return __ir_float_to_half(x); }

@ E=float N=any R=_rtz,_rtp,_rtn
ushort$N __to_half$R($T x) {
    ushort$N nearest = __ir_float_to_half(x);
    $T back = __ir_half_to_float(nearest);
    short$N above = __ir_convert(short$N, back > x), below = __ir_convert(short$N, back < x);
    return as_ushort$N(__redirect$R(as_short$N(nearest), above, below));
}

// Rounding to an odd float first keeps the second rounding correct.
@ E=double N=any R=rounding
ushort$N __to_half$R($T x) {
    float$N truncated = convert_float$N_rtz(x);
    int$N inexact = __ir_convert(int$N, __ir_convert($T, truncated) != x) & 1;
    return __to_half$R(as_float$N(as_int$N(truncated) | inexact));
}
