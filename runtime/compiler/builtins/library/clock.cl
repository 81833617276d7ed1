// Kernel clocks. Every scope reads the clock of event profiling, in nanoseconds.

@ S=device,work_group,sub_group
ulong clock_read_$S() { return __host_clock(); }
uint2 clock_read_hilo_$S() { return as_uint2(__host_clock()); }
