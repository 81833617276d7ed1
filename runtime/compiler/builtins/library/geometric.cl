// Geometric functions. A sum of squares that overflows or underflows is computed again on a scaled vector.

@ E=real
$E dot($E p, $E q) { return p * q; }
$E dot($E2 p, $E2 q) { return __ir_fma(p.y, q.y, p.x * q.x); }
$E dot($E3 p, $E3 q) { return __ir_fma(p.z, q.z, __ir_fma(p.y, q.y, p.x * q.x)); }
$E dot($E4 p, $E4 q) { return __ir_fma(p.w, q.w, __ir_fma(p.z, q.z, __ir_fma(p.y, q.y, p.x * q.x))); }

// Both products are rounded, so that a vector crossed with itself is exactly zero.
$E3 cross($E3 p, $E3 q) { return p.yzx * q.zxy - p.zxy * q.yzx; }
$E4 cross($E4 p, $E4 q) { return ($E4)(cross(p.xyz, q.xyz), ($E)0); }

$E length($E p) { return __ir_fabs(p); }
$E normalize($E p) { return p > 0 ? ($E)1 : p < 0 ? ($E)-1 : p; }

@ E=real N=2,3,4
$E length($T p) {
    $E square = dot(p, p);
    if (__builtin_expect((square < ${least_square}) | (square > ${max}), 0)) {
        $E scale = square < 1 ? ${rescale} : 1 / ${rescale};
        return __ir_sqrt(dot(p * scale, p * scale)) / scale;
    }
    return __ir_sqrt(square);
}

$T normalize($T p) {
    $E square = dot(p, p);
    if (__builtin_expect((square < ${least_square}) | (square > ${max}), 0)) {
        // A long vector is scaled down last, or its small elements would underflow.
        $E before = square < 1 ? ${rescale} : 1, after = square < 1 ? 1 : 1 / ${rescale};
        $T scaled = p * (before * after), directions = isinf(p) ? copysign(($T)1, p) : p * 0;
        square = dot(scaled, scaled);
        if (square > ${max}) return directions / __ir_sqrt(dot(directions, directions));
        return p * before / __ir_sqrt(square == 0 ? 1 : square) * after;
    }
    return p * (1 / __ir_sqrt(square));
}

@ E=real N=-,2,3,4
$E distance($T p, $T q) { return length(p - q); }

@ E=float N=-,2,3,4
float fast_length($T p) { return __ir_sqrt(dot(p, p)); }
float fast_distance($T p, $T q) { return fast_length(p - q); }

$T fast_normalize($T p) {
    float square = dot(p, p);
    return p * (square == 0 ? 1.0f : 1 / __ir_sqrt(square));
}
