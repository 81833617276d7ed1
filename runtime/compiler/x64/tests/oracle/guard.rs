//! Accesses that end or begin at an unmapped page: one byte too many would stop the test.

use oxalis_ir::*;
use oxalis_x64::Executable;

use crate::generate::{ELEMENTS, GLOBAL};

const PAGE: usize = 4096;

/// A function that copies the `on` lanes of a value from its first pointer to its second, and back.
fn copier(ty: Type, on: std::ops::Range<u8>) -> Executable {
    let mut function = Function::new("copy", &[Type::PTR; 2], Type::VOID);
    let mut b = Builder::new(&mut function, Function::ENTRY);
    let (guarded, free) = (b.params()[0], b.params()[1]);
    let mask = b.lanes(Scalar::Bool, &Vec::from_iter((0..ty.lanes).map(|lane| on.contains(&lane).into())));
    let value = b.push(Op::MaskedLoad(GLOBAL), ty, &[guarded, mask]);
    b.store(GLOBAL, free, value);
    b.push(Op::MaskedStore(GLOBAL), Type::VOID, &[guarded, value, mask]);
    let mut module = Module::default();
    let entry = module.functions.push(function);
    Executable::load(&oxalis_x64::compile(&module, entry)).unwrap()
}

#[test]
fn lanes_that_are_off_may_be_unmapped() {
    // SAFETY: maps three new pages, and opens and fills the middle one.
    let page = unsafe {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        let page =
            libc::mmap(std::ptr::null_mut(), 3 * PAGE, libc::PROT_NONE, flags, -1, 0).wrapping_byte_add(PAGE);
        assert_eq!(libc::mprotect(page, PAGE, libc::PROT_READ | libc::PROT_WRITE), 0);
        page.write_bytes(7, PAGE);
        page.cast::<u8>()
    };
    for ty in ELEMENTS[1..5].iter().flat_map(|&elem| [1, 3, 7, 8, 33].map(|lanes| Type::new(elem, lanes))) {
        let bytes = |lanes: u8| usize::from(lanes) * ty.elem.bytes() as usize;
        for split in [0, ty.lanes / 2, ty.lanes] {
            let at_end = (0..split, page.wrapping_add(PAGE - bytes(split)));
            let at_start = (split..ty.lanes, page.wrapping_sub(bytes(split)));
            for (on, address) in [at_end, at_start] {
                let (code, mut copied) = (copier(ty, on.clone()), vec![0xff; bytes(ty.lanes)]);
                // SAFETY: the function has this signature, and its lanes that are on lie in the open page.
                unsafe {
                    let copy: unsafe extern "C" fn(*mut u8, *mut u8) = std::mem::transmute(code.entry());
                    copy(address, copied.as_mut_ptr());
                }
                let expected =
                    (0..ty.lanes).flat_map(|lane| vec![if on.contains(&lane) { 7 } else { 0 }; bytes(1)]);
                assert_eq!(copied, Vec::from_iter(expected), "{ty} {on:?}");
            }
        }
    }
}
