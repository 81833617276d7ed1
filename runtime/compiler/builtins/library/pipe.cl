// Pipes. The front end turns a call of `F` into one of `__F`, in which a reservation is a number, 0 if it failed.
// `oxalis_host::pipe` keeps the books; packets are copied here, so that the checker sees the program's side.

@ S=read,write
ulong __pipe_end_read() { return 0ul; }
ulong __pipe_end_write() { return 1ul; }
bool __is_valid_reserve_id(ulong id) { return id != 0ul; }
uint __get_pipe_num_packets(global uint *p) { return __host_pipe_length(p); }
uint __get_pipe_max_packets(global uint *p) { return __host_pipe_capacity(p); }

ulong __reserve_$S_pipe(global uint *p, uint count) {
    return __host_pipe_reserve(p, __pipe_end_$S(), count);
}

void __commit_$S_pipe(global uint *p, ulong id) { __host_pipe_commit(p, __pipe_end_$S(), id); }

ulong __work_group_reserve_$S_pipe(global uint *p, uint count) {
    ulong id = 0ul;
    __ir_barrier();
    if (get_local_linear_id() == 0ul) id = __reserve_$S_pipe(p, count);
    return work_group_broadcast(id, 0ul);
}

void __work_group_commit_$S_pipe(global uint *p, ulong id) {
    __ir_barrier();
    if (get_local_linear_id() == 0ul) __commit_$S_pipe(p, id);
}

ulong __sub_group_reserve_$S_pipe(global uint *p, uint count) {
    ulong id = 0ul;
    __ir_sub_group_barrier();
    if (sub_group_elect()) id = __reserve_$S_pipe(p, count);
    return sub_group_broadcast_first(id);
}

void __sub_group_commit_$S_pipe(global uint *p, ulong id) {
    __ir_sub_group_barrier();
    if (sub_group_elect()) __commit_$S_pipe(p, id);
}

// A reserved packet is the work-item's own, and no object of the program, so it counts as private memory.
int __read_pipe(global uint *p, ulong id, uint index, generic uchar *to, uint size) {
    ulong packet = __host_pipe_packet(p, id, index, size);
    if (packet == 0ul) return -1;
    __copy_packet(to, (const private uchar *)packet, size);
    return 0;
}

int __write_pipe(global uint *p, ulong id, uint index, const generic uchar *from, uint size) {
    ulong packet = __host_pipe_packet(p, id, index, size);
    if (packet == 0ul) return -1;
    __copy_packet((private uchar *)packet, from, size);
    return 0;
}

int __read_pipe(global uint *p, generic uchar *to, uint size) {
    ulong id = __reserve_read_pipe(p, 1u);
    int status = __read_pipe(p, id, 0u, to, size);
    __commit_read_pipe(p, id);
    return status;
}

int __write_pipe(global uint *p, const generic uchar *from, uint size) {
    ulong id = __reserve_write_pipe(p, 1u);
    int status = __write_pipe(p, id, 0u, from, size);
    __commit_write_pipe(p, id);
    return status;
}

void __copy_packet(generic uchar *to, const generic uchar *from, uint size) {
    for (uint i = 0u; i < size; i++) to[i] = from[i];
}
