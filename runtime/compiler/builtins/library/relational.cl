// Relational functions, selection and shuffles.

@ E=floating N=any
$B isequal($T x, $T y) { return x == y; }
$B isnotequal($T x, $T y) { return x != y; }
$B isgreater($T x, $T y) { return x > y; }
$B isgreaterequal($T x, $T y) { return x >= y; }
$B isless($T x, $T y) { return x < y; }
$B islessequal($T x, $T y) { return x <= y; }
$B islessgreater($T x, $T y) { return (x < y) | (x > y); }
$B isordered($T x, $T y) { return (x == x) & (y == y); }
$B isunordered($T x, $T y) { return (x != x) | (y != y); }
$B isfinite($T x) { return __ir_fabs(x) < ${inf}; }
$B isinf($T x) { return __ir_fabs(x) == ${inf}; }
$B isnan($T x) { return x != x; }
$B isnormal($T x) { return (__ir_fabs(x) >= ${min}) & (__ir_fabs(x) < ${inf}); }
$B signbit($T x) { return as_$I(x) < ($I)0; }
$T bitselect($T a, $T b, $T c) { return as_$T(bitselect(as_$U(a), as_$U(b), as_$U(c))); }

@ E=signed N=-,2,3
int any($T x) { return ($[|x$.]) < 0; }
int all($T x) { return ($[&x$.]) < 0; }

@ E=signed N=4,8,16
int any($T x) { return any(x.lo | x.hi); }
int all($T x) { return all(x.lo & x.hi); }

@ E=integer N=any
$T bitselect($T a, $T b, $T c) { return a ^ ((a ^ b) & c); }

@ E=integer,floating N=any
$T select($T a, $T b, $I c) { return c ? b : a; }
$T select($T a, $T b, $U c) { return as_$I(c) ? b : a; }

// With a constant mask the array dissolves into the lanes themselves.
@ E=integer,floating N=2,4,8,16 M=2,4,8,16
$T shuffle($E$M x, $U mask) {
    $E lanes[$M];
    __ir_store(lanes, x);
    return ($T)($[,lanes[mask$. & ($M - 1)]]);
}

$T shuffle2($E$M x, $E$M y, $U mask) {
    $E lanes[2 * $M];
    __ir_store(lanes + 0, x);
    __ir_store(lanes + $M, y);
    return ($T)($[,lanes[mask$. & (2 * $M - 1)]]);
}
