// Device-side enqueue. `oxalis_host::enqueue` describes the types, and which calls the front ends make.

@
int __enqueue_kernel(ulong queue, int flags, ulong range, uint count, ulong wait_list, ulong event, ulong block, ulong literal, ulong sizes) {
    ulong words[5] = {(ulong)flags, range, block, literal, sizes};
    return (int)__host_device_enqueue(queue, count, wait_list, event, (ulong)&words[0]);
}

uint __get_kernel_work_group_size(ulong block) { return (uint)__host_device_work_group_size(block); }

// Sub-groups have 8 work-items.
uint __get_kernel_preferred_work_group_size_multiple(ulong block) {
    return min(__get_kernel_work_group_size(block), 8u);
}

uint __get_kernel_sub_group_count_for_ndrange(ulong range, ulong block) {
    return ((uint)__host_device_group_items(block, range) + 7u) / 8u;
}

uint __get_kernel_max_sub_group_size_for_ndrange(ulong range, ulong block) { return 8u; }

int __enqueue_marker(ulong queue, uint count, ulong wait_list, ulong event) {
    return (int)__host_device_enqueue(queue, count, wait_list, event, 0ul);
}

ulong __get_default_queue() { return __host_device_default_queue(); }
ulong __create_user_event() { return __host_device_create_user_event(); }
void __retain_event(ulong event) { __host_device_count_references(event, 1l); }
void __release_event(ulong event) { __host_device_count_references(event, -1l); }
bool __is_valid_event(ulong event) { return __host_device_count_references(event, 0l) != 0ul; }
void __set_user_event_status(ulong event, int status) { __host_device_set_user_event_status(event, status); }
void __capture_event_profiling_info(ulong event, int name, ulong value) { if (name == 1) __host_device_capture_times(event, value); }

queue_t get_default_queue() { return (queue_t)__get_default_queue(); }
clk_event_t create_user_event() { return (clk_event_t)__create_user_event(); }
void retain_event(clk_event_t event) { __retain_event((ulong)event); }
void release_event(clk_event_t event) { __release_event((ulong)event); }
bool is_valid_event(clk_event_t event) { return __is_valid_event((ulong)event); }
void set_user_event_status(clk_event_t event, int status) { __set_user_event_status((ulong)event, status); }

void capture_event_profiling_info(clk_event_t event, int name, global void *value) {
    __capture_event_profiling_info((ulong)event, name, (ulong)value);
}

int enqueue_marker(queue_t queue, uint count, const generic clk_event_t *wait_list, generic clk_event_t *event) {
    return __enqueue_marker((ulong)queue, count, (ulong)wait_list, (ulong)event);
}

ndrange_t __ndrange(ulong dimensions, ulong3 offset, ulong3 size, ulong3 group) {
    return (ndrange_t)(ulong16)(dimensions, offset, size, group, (ulong3)0, (ulong3)0);
}

ndrange_t ndrange_1D(size_t size) { return ndrange_1D(0ul, size, 0ul); }
ndrange_t ndrange_1D(size_t size, size_t group) { return ndrange_1D(0ul, size, group); }
ndrange_t ndrange_1D(size_t offset, size_t size, size_t group) { return __ndrange(1ul, (ulong3)offset, (ulong3)size, (ulong3)group); }

ulong3 __sizes_2(const generic size_t *sizes) { return (ulong3)(sizes[0], sizes[1], 0ul); }
ulong3 __sizes_3(const generic size_t *sizes) { return (ulong3)(sizes[0], sizes[1], sizes[2]); }

@ D=2,3
ndrange_t ndrange_$DD(const generic size_t *size) { return __ndrange($Dul, (ulong3)0, __sizes_$D(size), (ulong3)0); }

ndrange_t ndrange_$DD(const generic size_t *size, const generic size_t *group) {
    return __ndrange($Dul, (ulong3)0, __sizes_$D(size), __sizes_$D(group));
}

ndrange_t ndrange_$DD(const generic size_t *offset, const generic size_t *size, const generic size_t *group) {
    return __ndrange($Dul, __sizes_$D(offset), __sizes_$D(size), __sizes_$D(group));
}
