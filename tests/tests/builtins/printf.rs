//! `printf` from a kernel. It writes to the process's standard output, so a child process runs the kernel.

use std::env;
use std::process::Command;

use oxalis_tests::{output, run};

const IN_CHILD: &str = "PRINTF_TEST_CHILD";

#[test]
fn each_work_item_prints_whole_lines() {
    if env::var_os(IN_CHILD).is_some() {
        let source = r#"#pragma OPENCL EXTENSION cl_khr_fp16 : enable
        kernel void k(global int *statuses) {
            int i = get_global_id(0);
            if (i % 3) statuses[i] = printf("\n> %02d %s %.1v3hlf %v16hhx %v2hg\n",
                i, "is", (float3)(i, 0.5f, -2), (uchar16)10, (half2)(i, 0.25h));
        }"#;
        let mut statuses = [7; 12];
        run(source, 12, [output(&mut statuses)]);
        return assert_eq!(statuses[..], [7, 0, 0].repeat(4));
    }
    let mut command = Command::new(env::current_exe().unwrap());
    let child = command.arg("printf::each_work_item_prints_whole_lines").env(IN_CHILD, "1").output().unwrap();
    let text = String::from_utf8(child.stdout).unwrap();
    assert!(child.status.success(), "{text}");
    let mut lines: Vec<_> = text.lines().filter(|line| line.starts_with('>')).collect();
    lines.sort_unstable();
    let line = |i| format!("> {i:02} is {i}.0,0.5,-2.0 {} {i},0.25", ["a"; 16].join(","));
    assert_eq!(lines, [1, 2, 4, 5, 7, 8, 10, 11].map(line));
}
