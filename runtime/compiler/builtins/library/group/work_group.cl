// Collectives of a whole work-group, with two barriers each and a fixed order of operations.
//
// Each sub-group's first work-item puts the sub-group's result in a cell of local memory, and the work-group's first
// combines the cells. No barrier ends a call: until the next one's first barrier, a sub-group's cell is touched only
// by its first work-item, and cell 0, which holds the common result, is only read.

@
ulong __cell_bits(uint index, int is_write, ulong bits) {
    local ulong work_group_cells[513];
    if (!is_write) return work_group_cells[index];
    work_group_cells[index] = bits;
    return bits;
}

int work_group_all(int predicate) { return work_group_reduce_logical_and(predicate); }
int work_group_any(int predicate) { return work_group_reduce_logical_or(predicate); }

@ E=integer,floating
$E __cell(uint index, $E like) { return as_$E((${unsigned})__cell_bits(index, 0, 0ul)); }
void __set_cell(uint index, $E x) { __cell_bits(index, 1, as_${unsigned}(x)); }

$E __work_group_share($E x, int is_source) {
    __ir_barrier();
    if (is_source) __set_cell(0u, x);
    __ir_barrier();
    return __cell(0u, x);
}

$E work_group_broadcast($E a, size_t x) { return work_group_broadcast(a, x, 0ul, 0ul); }
$E work_group_broadcast($E a, size_t x, size_t y) { return work_group_broadcast(a, x, y, 0ul); }

$E work_group_broadcast($E a, size_t x, size_t y, size_t z) {
    return __work_group_share(a, get_local_linear_id() == (z * __ir_local_size(1) + y) * __ir_local_size(0) + x);
}

@ E=int,uint,long,ulong,floating F=add,mul,min,max,and,or,xor
// Leaves the result of the sub-groups before it in each sub-group's cell.
$E __work_group_reduce_$F($E x) {
    $E own = __reduce_$F(x);
    if (get_sub_group_local_id() == 0u) __set_cell(1u + get_sub_group_id(), own);
    __ir_barrier();
    if (get_local_linear_id() == 0ul) {
        $E total = __identity_$F(x);
        for (uint cell = 1u; cell <= get_num_sub_groups(); cell++) {
            $E part = __cell(cell, x);
            __set_cell(cell, total);
            total = __combine_$F(total, part);
        }
        __set_cell(0u, total);
    }
    __ir_barrier();
    return __cell(0u, x);
}

$E __earlier_sub_groups_$F($E x) {
    $E earlier = __work_group_reduce_$F(x);
    if (get_sub_group_local_id() == 0u) earlier = __cell(1u + get_sub_group_id(), x);
    return __ir_sub_group_shuffle(earlier, 0u);
}

$E __work_group_scan_inclusive_$F($E x) { return __combine_$F(__earlier_sub_groups_$F(x), __scan_inclusive_$F(x)); }
$E __work_group_scan_exclusive_$F($E x) { return __combine_$F(__earlier_sub_groups_$F(x), __scan_exclusive_$F(x)); }

@ E=int,uint,long,ulong,floating K=reduce,scan_inclusive,scan_exclusive F=add,mul,min,max
$E work_group_$K_$F($E x) { return __work_group_$K_$F(x); }

@ E=int,uint,long,ulong K=reduce,scan_inclusive,scan_exclusive F=and,or,xor
$E work_group_$K_$F($E x) { return __work_group_$K_$F(x); }
int work_group_$K_logical_$F(int predicate) { return __work_group_$K_$F(predicate != 0) & 1; }
