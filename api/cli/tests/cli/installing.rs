//! `install` and `uninstall`.

use crate::assert_has;
use crate::common::Home;

#[test]
fn uninstall_removes_only_what_install_wrote() {
    let home = Home::new();
    home.write("prefix/etc/OpenCL/vendors/other.icd", "libother.so");
    home.ok(&["install", "--prefix", "prefix"]);
    let library = home.path("prefix/lib/oxalis/liboxalis.so");
    assert_eq!(home.read("prefix/etc/OpenCL/vendors/oxalis.icd").trim_end(), library.to_str().unwrap());
    assert!(library.is_file());

    home.ok(&["uninstall", "--prefix", "prefix"]);
    assert!(
        !home.path("prefix/lib/oxalis").exists()
            && !home.path("prefix/etc/OpenCL/vendors/oxalis.icd").exists()
    );
    assert_eq!(home.read("prefix/etc/OpenCL/vendors/other.icd"), "libother.so");
    assert_has(&home.ok(&["uninstall", "--prefix", "prefix"]), "not installed");
}

#[test]
fn another_installations_entry_is_left_alone() {
    let home = Home::new();
    home.ok(&["install", "--root", "root", "--prefix", "/usr"]);
    assert_eq!(home.run(&["install", "--root", "root"]).0, 1);
    assert_has(&home.ok(&["uninstall", "--root", "root"]), "Kept");
    assert_eq!(home.read("root/etc/OpenCL/vendors/oxalis.icd"), "/usr/lib/oxalis/liboxalis.so\n");
}
