// Sub-groups: their ids, and the functions that move values between their work-items.
//
// A sub-group is eight work-items with consecutive linear local ids; a work-group's last may have fewer.

@
uint get_max_sub_group_size() { return 8u; }
uint get_sub_group_id() { return (uint)get_local_linear_id() >> 3; }
uint get_sub_group_local_id() { return (uint)get_local_linear_id() & 7u; }
uint get_sub_group_size() { return __ir_umin((uint)__work_group_size() - 8u * get_sub_group_id(), 8u); }
uint get_num_sub_groups() { return ((uint)__work_group_size() + 7u) >> 3; }

uint get_enqueued_num_sub_groups() {
    return ((uint)(__ir_enqueued_local_size(0) * __ir_enqueued_local_size(1) * __ir_enqueued_local_size(2)) + 7u) >> 3;
}

void sub_group_barrier(uint flags) { __ir_sub_group_barrier(); }
void sub_group_barrier(uint flags, uint scope) { __ir_sub_group_barrier(); }

@ E=integer,floating
$E sub_group_shuffle($E x, uint index) { return __ir_sub_group_shuffle(x, index); }
$E sub_group_shuffle_xor($E x, uint mask) { return __ir_sub_group_shuffle(x, get_sub_group_local_id() ^ mask); }
$E sub_group_shuffle_up($E x, uint delta) { return __ir_sub_group_shuffle(x, get_sub_group_local_id() - delta); }
$E sub_group_shuffle_down($E x, uint delta) { return __ir_sub_group_shuffle(x, get_sub_group_local_id() + delta); }
$E sub_group_rotate($E x, int delta) { return sub_group_shuffle_down(x, (uint)delta); }
$E sub_group_broadcast_first($E x) { return __ir_sub_group_shuffle(x, __first_active()); }

$E sub_group_clustered_rotate($E x, int delta, uint size) {
    uint id = get_sub_group_local_id();
    return __ir_sub_group_shuffle(x, (id & -size) | ((id + (uint)delta) & (size - 1u)));
}

@ E=integer,floating N=any K=-,_non_uniform
$T sub_group$K_broadcast($T x, uint index) { return ($T)($[, __ir_sub_group_shuffle(x$., index)]); }
