// Work-item queries, barriers and fences. A dimension past the third has one work-item.

@ Q=global_id,local_id,group_id,global_offset
size_t get_$Q(uint d) { return d == 0 ? __ir_$Q(0) : d == 1 ? __ir_$Q(1) : d == 2 ? __ir_$Q(2) : 0ul; }

@ Q=global_size,local_size,enqueued_local_size,num_groups
size_t get_$Q(uint d) { return d == 0 ? __ir_$Q(0) : d == 1 ? __ir_$Q(1) : d == 2 ? __ir_$Q(2) : 1ul; }

@
uint get_work_dim() { return __ir_work_dim(); }

size_t get_global_linear_id() {
    size_t x = __ir_global_id(0) - __ir_global_offset(0);
    size_t y = __ir_global_id(1) - __ir_global_offset(1);
    size_t z = __ir_global_id(2) - __ir_global_offset(2);
    return (z * __ir_global_size(1) + y) * __ir_global_size(0) + x;
}

size_t get_local_linear_id() {
    return (__ir_local_id(2) * __ir_local_size(1) + __ir_local_id(1)) * __ir_local_size(0) + __ir_local_id(0);
}

void barrier(uint flags) { __ir_barrier(); }
void work_group_barrier(uint flags) { __ir_barrier(); }
void work_group_barrier(uint flags, uint scope) { __ir_barrier(); }

// Flag 1 is local memory, which only one thread ever touches.
void atomic_work_item_fence(uint flags, uint order, uint scope) { if (flags & ~1u) __ir_fence(); }

@ F=mem_fence,read_mem_fence,write_mem_fence
void $F(uint flags) { atomic_work_item_fence(flags, 0u, 0u); }
