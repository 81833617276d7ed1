// Integer functions. Arithmetic that may wrap is done in the unsigned type.

@ E=signed N=any
$U abs($T x) { return as_$U(__ir_abs(x)); }

$T add_sat($T x, $T y) {
    $T sum = as_$T(($U)(as_$U(x) + as_$U(y)));
    return ((x ^ sum) & (y ^ sum)) < ($T)0 ? __limit_with_sign_of(x) : sum;
}

$T sub_sat($T x, $T y) {
    $T difference = as_$T(($U)(as_$U(x) - as_$U(y)));
    return ((x ^ y) & (x ^ difference)) < ($T)0 ? __limit_with_sign_of(x) : difference;
}

$T __limit_with_sign_of($T x) { return x < ($T)0 ? ($T)${min} : ($T)${max}; }

@ E=unsigned N=any
$T abs($T x) { return x; }
$T add_sat($T x, $T y) { return x + __ir_umin(y, ($T)~x); }
$T sub_sat($T x, $T y) { return __ir_umax(x, y) - y; }

@ E=integer N=any F=clz,ctz,popcount M=min,max
$T $F($T x) { return __ir_$F(x); }
$T $M($T x, $T y) { return __ir_${s}$M(x, y); }
$T clamp($T x, $T low, $T high) { return __ir_${s}min(__ir_${s}max(x, low), high); }
$U abs_diff($T x, $T y) { return as_$U(__ir_${s}max(x, y)) - as_$U(__ir_${s}min(x, y)); }
$T hadd($T x, $T y) { return (x & y) + ((x ^ y) >> 1); }
$T rhadd($T x, $T y) { return (x | y) - ((x ^ y) >> 1); }
$T mul_hi($T x, $T y) { return __ir_${s}mulhi(x, y); }
$T mad_hi($T x, $T y, $T z) { return as_$T(($U)(as_$U(__ir_${s}mulhi(x, y)) + as_$U(z))); }
$T rotate($T x, $T count) { return __ir_rotl(x, count); }

@ E=integer N=vector M=min,max
$T $M($T x, $E y) { return __ir_${s}$M(x, ($T)y); }
$T clamp($T x, $E low, $E high) { return __ir_${s}min(__ir_${s}max(x, ($T)low), ($T)high); }

@ E=char,uchar,short,ushort,int,uint N=any
$T mad_sat($T x, $T y, $T z) {
    ${wide}$N product = __ir_convert(${wide}$N, x) * __ir_convert(${wide}$N, y);
    return convert_$T_sat(product + __ir_convert(${wide}$N, z));
}

${wide}$N upsample($T high, $U low) { return __ir_convert(${wide}$N, high) << ${bits} | __ir_convert(${wide}$N, low); }

@ E=ulong N=any
$T mad_sat($T x, $T y, $T z) { return __ir_umulhi(x, y) != 0 ? ($T)${max} : add_sat(x * y, z); }

@ E=long N=any
$T mad_sat($T x, $T y, $T z) {
    $U low = as_$U(x) * as_$U(y) + as_$U(z);
    $T carry = low < as_$U(z) ? ($T)1 : ($T)0;
    $T high = __ir_smulhi(x, y) + (z >> 63) + carry;
    return high == as_$T(low) >> 63 ? as_$T(low) : __limit_with_sign_of(high);
}

@ E=int,uint N=any
$T mul24($T x, $T y) { return x * y; }
$T mad24($T x, $T y, $T z) { return x * y + z; }
