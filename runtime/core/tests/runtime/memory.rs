//! Buffers, images and transfers.

use oxalis_core::compiler::image::{channel_order, channel_type};
use oxalis_core::*;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::rig::*;

const RG8: ImageFormat = ImageFormat { order: channel_order::RG, data_type: channel_type::UNSIGNED_INT8 };

fn numbered(length: usize) -> Vec<u8> {
    (0..length).map(|at| (at % 251) as u8).collect()
}

fn desc(kind: ImageKind, [width, height, depth]: [usize; 3]) -> ImageDesc {
    let array_size = if kind == ImageKind::Image1DArray { height } else { depth };
    ImageDesc { kind, width, height, depth, array_size, row_pitch: 0, slice_pitch: 0 }
}

fn image(rig: &Rig, kind: ImageKind, size: [usize; 3]) -> Memory {
    Memory::image(&rig.context, MemFlags::empty(), RG8, &desc(kind, size), None).unwrap()
}

/// A place for `region`, and the bytes that it needs.
fn place(region: [usize; 3]) -> impl Strategy<Value = (Rect, usize)> {
    ([0..3usize, 0..3, 0..2], 0..3usize, 0..2usize).prop_map(move |(origin, gap, spare_rows)| {
        let row_pitch = region[0] + gap;
        let slice_pitch = row_pitch * (region[1] + spare_rows);
        let rect = Rect { origin, row_pitch, slice_pitch };
        (rect, offset(rect, region.map(|side| side - 1)) + 1)
    })
}

fn offset(rect: Rect, [x, y, z]: [usize; 3]) -> usize {
    rect.origin[0] + x + (rect.origin[1] + y) * rect.row_pitch + (rect.origin[2] + z) * rect.slice_pitch
}

proptest! {
    #![proptest_config(Config { cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_rectangular_copy_moves_exactly_its_box(
        (region, (from, from_size), (to, to_size)) in [1..30_000usize, 1..6, 1..4]
            .prop_flat_map(|region| (Just(region), place(region), place(region)))
    ) {
        let rig = Rig::new();
        let (source, mut expected) = (numbered(from_size), vec![255; to_size]);
        let buffers = [rig.buffer(&source), rig.buffer(&expected)];
        rig.queue.enqueue().copy_buffer_rect(&buffers[0], &buffers[1], from, to, region).unwrap();
        for row in (0..region[1]).flat_map(|y| (0..region[2]).map(move |z| [0, y, z])) {
            expected[offset(to, row)..][..region[0]].copy_from_slice(&source[offset(from, row)..][..region[0]]);
        }
        prop_assert!(rig.contents(&buffers[1]) == expected);
    }

    #[test]
    fn a_fill_repeats_its_pattern_over_exactly_its_range(log in 0..8u32, before in 0..5usize, count in 0..20_000usize) {
        let (rig, pattern) = (Rig::new(), numbered(1 << log));
        let expected = [vec![255; before << log], pattern.repeat(count), vec![255; 3]].concat();
        let buffer = rig.buffer(&vec![255; expected.len()]);
        rig.queue.enqueue().fill_buffer(&buffer, &pattern, before << log, count << log).unwrap();
        prop_assert!(rig.contents(&buffer) == expected);
    }
}

#[test]
fn new_buffers_are_zeroed_and_aligned() {
    let rig = Rig::new();
    for size in [1, 129, 3 << 20, (3 << 20) + 1] {
        let buffer = Memory::buffer(&rig.context, MemFlags::empty(), size).unwrap();
        assert!(buffer.as_ptr().addr().is_multiple_of(limits::BASE_ALIGNMENT));
        assert!(rig.contents(&buffer) == vec![0; size]);
    }
}

#[test]
fn a_sub_buffer_shares_bytes_and_inherits_flags() {
    let rig = Rig::new();
    let flags = MemFlags::READ_ONLY | MemFlags::HOST_READ_ONLY;
    let parent = Memory::buffer_from(&rig.context, flags, &numbered(300)).unwrap();
    let sub = parent.sub_buffer(MemFlags::empty(), 128, 3).unwrap();
    assert_eq!((rig.contents(&sub), sub.flags()), (vec![128, 129, 130], flags | MemFlags::COPY_HOST_PTR));

    assert_eq!(refused(parent.sub_buffer(MemFlags::READ_WRITE, 0, 1)), Code::InvalidValue);
    assert_eq!(refused(parent.sub_buffer(MemFlags::HOST_WRITE_ONLY, 0, 1)), Code::InvalidValue);
    assert_eq!(refused(parent.sub_buffer(MemFlags::empty(), 256, 45)), Code::InvalidValue);
    assert_eq!(refused(parent.sub_buffer(MemFlags::empty(), 4, 4)), Code::MisalignedSubBufferOffset);
    assert_eq!(refused(sub.sub_buffer(MemFlags::empty(), 0, 1)), Code::InvalidMemObject);
    assert_eq!(refused(rig.queue.enqueue().write(&sub, 0, &[1])), Code::InvalidOperation);
    assert_eq!(refused(rig.queue.enqueue().copy_buffer(&parent, &sub, 127, 0, 2)), Code::MemCopyOverlap);
}

#[test]
fn sizes_that_overflow_are_out_of_bounds() {
    let rig = Rig::new();
    let (buffer, image) = (rig.buffer(&[0; 8]), image(&rig, ImageKind::Image2D, [2, 2, 1]));
    let far = Rect { origin: [0, usize::MAX / 2 + 1, 0], row_pitch: 2, slice_pitch: 0 };
    let enqueue = || rig.queue.enqueue();
    assert_eq!(refused(enqueue().copy_buffer(&buffer, &buffer, usize::MAX, 0, 2)), Code::InvalidValue);
    assert_eq!(refused(enqueue().copy_buffer_rect(&buffer, &buffer, far, far, [1; 3])), Code::InvalidValue);
    assert_eq!(
        refused(enqueue().fill_image(&image, [0; 4], [usize::MAX, 0, 0], [2, 1, 1])),
        Code::InvalidValue
    );
    assert_eq!(refused(enqueue().fill_buffer(&buffer, &[], 0, 0)), Code::InvalidValue);
    assert_eq!(refused(Memory::buffer(&rig.context, MemFlags::empty(), usize::MAX)), Code::InvalidBufferSize);
}

#[test]
fn a_mapping_is_the_objects_own_memory_and_is_counted() {
    let rig = Rig::new();
    let buffer = rig.buffer(&[0; 8]);
    let map = || rig.queue.enqueue().map_buffer(&buffer, MapFlags::READ, 2, 4).unwrap().1.pointer;
    let (first, second) = (map(), map());
    assert_eq!((first, buffer.map_count()), (buffer.as_ptr().wrapping_add(2), 2));
    for pointer in [first, second] {
        rig.queue.enqueue().unmap(&buffer, pointer).unwrap();
    }
    assert_eq!(refused(rig.queue.enqueue().unmap(&buffer, first)), Code::InvalidValue);
}

#[test]
fn pixels_keep_their_order_through_every_kind_of_image() {
    let rig = Rig::new();
    let (pixels, region) = (rig.buffer(&numbered(12)), [2, 3, 1]);
    let mut previous = (image(&rig, ImageKind::Image2D, region), [0; 3]);
    rig.queue.enqueue().copy_buffer_to_image(&pixels, &previous.0, 0, previous.1, region).unwrap();
    for (kind, origin) in [
        (ImageKind::Image1DArray, [1, 2, 0]),
        (ImageKind::Image3D, [2, 1, 3]),
        (ImageKind::Image2DArray, [3, 0, 2]),
    ] {
        let next = image(&rig, kind, [5, 5, 4]);
        rig.queue.enqueue().copy_image(&previous.0, &next, previous.1, origin, region).unwrap();
        previous = (next, origin);
    }
    let (image, origin) = previous;
    rig.queue.enqueue().fill_image(&image, [300, 7, 0, 0], [4, 2, 2], [1; 3]).unwrap();
    rig.queue.enqueue().copy_image_to_buffer(&image, &pixels, origin, region, 0).unwrap();
    assert_eq!(rig.contents(&pixels), [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 255, 7]);
}

#[test]
fn an_image_keeps_the_hosts_pitches_only_if_it_uses_the_hosts_memory() {
    let (rig, mut host) = (Rig::new(), numbered(24));
    let desc = ImageDesc { row_pitch: 6, slice_pitch: 12, ..desc(ImageKind::Image1DArray, [2, 2, 1]) };
    for (flags, slice_pitch) in [(MemFlags::USE_HOST_PTR, 12), (MemFlags::COPY_HOST_PTR, 4)] {
        // SAFETY: `host` has both layers, and outlives the image.
        let image =
            unsafe { Memory::image_with_host(&rig.context, flags, RG8, &desc, None, host.as_mut_ptr()) };
        let (image, mut read) = (image.unwrap(), [0; 8]);
        assert_eq!(image.image_info().unwrap().desc.slice_pitch, slice_pitch);
        // SAFETY: the call blocks, and `read` has room for four pixels.
        unsafe {
            rig.queue.enqueue().blocking(true).read_image(&image, [0; 3], [2, 2, 1], 0, 0, read.as_mut_ptr())
        }
        .unwrap();
        assert_eq!(read, [0, 1, 2, 3, 12, 13, 14, 15]);
    }
}

#[test]
fn bad_images_are_refused() {
    let rig = Rig::new();
    let create =
        |format, desc, buffer| refused(Memory::image(&rig.context, MemFlags::empty(), format, &desc, buffer));
    let (good, small) = (desc(ImageKind::Image2D, [4, 4, 1]), rig.buffer(&[0; 7]));
    assert_eq!(create(ImageFormat { order: 1, ..RG8 }, good, None), Code::InvalidImageFormatDescriptor);
    assert_eq!(
        create(ImageFormat { order: channel_order::LUMINANCE, ..RG8 }, good, None),
        Code::ImageFormatNotSupported
    );
    assert_eq!(create(RG8, ImageDesc { height: 0, ..good }, None), Code::InvalidImageSize);
    assert_eq!(create(RG8, ImageDesc { width: usize::MAX, ..good }, None), Code::InvalidImageSize);
    assert_eq!(create(RG8, ImageDesc { row_pitch: 8, ..good }, None), Code::InvalidImageDescriptor);
    assert_eq!(create(RG8, desc(ImageKind::Image1DBuffer, [4, 1, 1]), Some(&small)), Code::InvalidImageSize);
}

#[test]
fn commands_that_move_no_bytes_keep_their_objects_alive() {
    let scenario = || {
        let rig = Rig::new();
        let map = |command: Enqueue<'_>, buffer: &Memory| {
            command.map_buffer(buffer, MapFlags::READ, 0, buffer.size()).unwrap()
        };
        for kind in [CommandType::MapBuffer, CommandType::UnmapMemObject, CommandType::MigrateMemObjects] {
            // Large enough to go back to the system, so that a late read by the checker would fault.
            let buffer = Memory::buffer(&rig.context, MemFlags::empty(), 2 << 20).unwrap();
            let ((gate, list), (sender, destroyed)) = (rig.gate(), std::sync::mpsc::channel());
            buffer.on_destroy(move || sender.send(()).unwrap());
            let gated = rig.queue.enqueue().after(&list);
            let event = match kind {
                CommandType::MapBuffer => map(gated, &buffer).0,
                CommandType::UnmapMemObject => {
                    gated.unmap(&buffer, map(rig.queue.enqueue(), &buffer).1.pointer).unwrap()
                }
                _ => gated.migrate(std::slice::from_ref(&buffer)).unwrap(),
            };
            drop(buffer);
            assert!(destroyed.try_recv().is_err(), "{kind:?}");
            gate.complete().unwrap();
            event.wait().unwrap();
            assert!(destroyed.try_recv().is_ok(), "{kind:?}");
        }
    };
    for classes in ["0", "1"] {
        assert_eq!(succeeds_in_process(&[("OXALIS_CHECK", classes)], scenario), "");
    }
}
