// Reductions and scans over a sub-group. Operands are combined in a fixed order, the same on every engine.

// The exchanges give zero bits for a work-item that is not active, so values travel as their difference from `absent`.
@ E=integer,floating
$E8 __values_or($E x, $E absent) { return __combine_xor(__ir_sub_group_values(__combine_xor(x, absent)), ($E8)(absent)); }

$E __shuffle_or($E x, uint index, $E absent) {
    return __combine_xor(__ir_sub_group_shuffle(__combine_xor(x, absent), index), absent);
}

@ E=integer,floating F=add,mul,min,max,and,or,xor
$E __reduce_$F($E x) {
    $E8 v = __values_or(x, __identity_$F(x));
    $E4 four = __combine_$F(v.lo, v.hi);
    $E2 two = __combine_$F(four.lo, four.hi);
    return __combine_$F(two.lo, two.hi);
}

$E __clustered_reduce_$F($E x, uint size) {
    if (size == 1u) return x;
    if (size == 2u) return __combine_$F(x, __shuffle_or(x, get_sub_group_local_id() ^ 1u, __identity_$F(x)));
    if (size != 4u) return __reduce_$F(x);
    $E8 v = __values_or(x, __identity_$F(x));
    $E4 pairs = __combine_$F(v.even, v.odd);
    $E2 halves = __combine_$F(pairs.even, pairs.odd);
    return get_sub_group_local_id() < 4u ? halves.lo : halves.hi;
}

// When every work-item is active, each can pass its partial result on.
$E __scan_step_$F($E x, uint distance) {
    uint id = get_sub_group_local_id();
    $E before = __ir_sub_group_shuffle(x, id - distance);
    return id >= distance ? __combine_$F(before, x) : x;
}

$E __scan_inclusive_$F($E x) { return __scan_step_$F(__scan_step_$F(__scan_step_$F(x, 1u), 2u), 4u); }

$E __scan_exclusive_$F($E x) {
    uint id = get_sub_group_local_id();
    $E before = __ir_sub_group_shuffle(__scan_inclusive_$F(x), id - 1u);
    return id != 0u ? before : __identity_$F(x);
}

// Otherwise each fetches all the values before its own.
$E __non_uniform_scan_exclusive_$F($E x) {
    uint id = get_sub_group_local_id();
    $E identity = __identity_$F(x), total = identity;
    for (uint distance = 7u; distance != 0u; distance--) {
        $E before = id >= distance ? __shuffle_or(x, id - distance, identity) : identity;
        total = __combine_$F(total, before);
    }
    return total;
}

$E __non_uniform_scan_inclusive_$F($E x) { return __combine_$F(__non_uniform_scan_exclusive_$F(x), x); }
$E __non_uniform_reduce_$F($E x) { return __reduce_$F(x); }

@ E=integer,floating K=reduce,scan_inclusive,scan_exclusive F=add,min,max
$E sub_group_$K_$F($E x) { return __$K_$F(x); }

@ E=integer,floating K=reduce,scan_inclusive,scan_exclusive F=add,mul,min,max
$E sub_group_non_uniform_$K_$F($E x) { return __non_uniform_$K_$F(x); }
$E sub_group_clustered_reduce_$F($E x, uint size) { return __clustered_reduce_$F(x, size); }

@ E=integer K=reduce,scan_inclusive,scan_exclusive F=and,or,xor
$E sub_group_non_uniform_$K_$F($E x) { return __non_uniform_$K_$F(x); }
$E sub_group_clustered_reduce_$F($E x, uint size) { return __clustered_reduce_$F(x, size); }
int sub_group_non_uniform_$K_logical_$F(int predicate) { return __non_uniform_$K_$F(predicate != 0) & 1; }
int sub_group_clustered_reduce_logical_$F(int predicate, uint size) { return __clustered_reduce_$F(predicate != 0, size); }
