// The operators of reductions and scans. An identity takes its type from an argument that it ignores.

@ E=integer,floating N=-,2,4,8
$T __combine_add($T a, $T b) { return a + b; }
$T __combine_mul($T a, $T b) { return a * b; }
$T __combine_and($T a, $T b) { return as_$T(($U)(as_$U(a) & as_$U(b))); }
$T __combine_or($T a, $T b) { return as_$T(($U)(as_$U(a) | as_$U(b))); }
$T __combine_xor($T a, $T b) { return as_$T(($U)(as_$U(a) ^ as_$U(b))); }

@ E=integer N=-,2,4,8 F=min,max
$T __combine_$F($T a, $T b) { return __ir_${s}$F(a, b); }

@ E=floating N=-,2,4,8 F=min,max
$T __combine_$F($T a, $T b) { return f$F(a, b); }

@ E=integer,floating F=add,or,xor
$E __identity_$F($E like) { return 0; }
$E __identity_mul($E like) { return 1; }
$E __identity_and($E like) { return as_$E((${signed})-1); }

@ E=integer
$E __identity_min($E like) { return ${max}; }
$E __identity_max($E like) { return ${min}; }

@ E=floating
$E __identity_min($E like) { return ${inf}; }
$E __identity_max($E like) { return -${inf}; }
