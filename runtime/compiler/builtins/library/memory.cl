// Vector loads and stores, and copies by a whole work-group.

@ E=integer,floating N=vector P=readable W=writable
$T vload$N(size_t offset, const $P $E *p) { return __ir_load($T, p + offset * $L); }
void vstore$N($T data, size_t offset, $W $E *p) { __ir_store(p + offset * $L, data); }

@ E=real N=any P=readable W=writable R=rounding
float$N vload_half$N(size_t offset, const $P half *p) {
    return __ir_half_to_float(__ir_load(ushort$N, (const $P ushort *)p + offset * $L));
}

void vstore_half$N$R($T data, size_t offset, $W half *p) {
    __ir_store(($W ushort *)p + offset * $L, __to_half$R(data));
}

// The aligned forms differ only in that three lanes take the room of four.
float$N vloada_half$N(size_t offset, const $P half *p) {
    return vload_half$N(0ul, (const $P half *)((const $P ushort$N *)p + offset));
}

void vstorea_half$N$R($T data, size_t offset, $W half *p) {
    vstore_half$N$R(data, 0ul, ($W half *)(($W ushort$N *)p + offset));
}

// Each work-item copies its share at once, and waiting is a barrier.
@ E=integer,floating N=any
event_t async_work_group_copy(local $T *to, const global $T *from, size_t count, event_t event) {
    return async_work_group_strided_copy(to, from, count, 1ul, event);
}

event_t async_work_group_copy(global $T *to, const local $T *from, size_t count, event_t event) {
    return async_work_group_strided_copy(to, from, count, 1ul, event);
}

void prefetch(const global $T *p, size_t count) {}

@ E=integer,floating N=-,2,4,8,16
event_t async_work_group_strided_copy(local $T *to, const global $T *from, size_t count, size_t stride, event_t event) {
    for (size_t i = get_local_linear_id(); i < count; i += __work_group_size()) to[i] = from[i * stride];
    return event;
}

event_t async_work_group_strided_copy(global $T *to, const local $T *from, size_t count, size_t stride, event_t event) {
    for (size_t i = get_local_linear_id(); i < count; i += __work_group_size()) to[i * stride] = from[i];
    return event;
}

@ E=integer,floating
event_t async_work_group_strided_copy(local $E3 *to, const global $E3 *from, size_t count, size_t stride, event_t event) {
    return async_work_group_strided_copy((local $E4 *)to, (const global $E4 *)from, count, stride, event);
}

event_t async_work_group_strided_copy(global $E3 *to, const local $E3 *from, size_t count, size_t stride, event_t event) {
    return async_work_group_strided_copy((global $E4 *)to, (const local $E4 *)from, count, stride, event);
}

void wait_group_events(int count, event_t *events) { __ir_barrier(); }
size_t __work_group_size() { return __ir_local_size(0) * __ir_local_size(1) * __ir_local_size(2); }
