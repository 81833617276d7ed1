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
