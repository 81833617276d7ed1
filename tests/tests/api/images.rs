//! Images and samplers as the host sees them.

use crate::support::*;

const BYTES: (u32, u32) = (CL_R, CL_UNSIGNED_INT8);

const SHAPES: [(u32, [usize; 3]); 5] = [
    (CL_MEM_OBJECT_IMAGE1D, [5, 1, 1]),
    (CL_MEM_OBJECT_IMAGE1D_ARRAY, [5, 3, 1]),
    (CL_MEM_OBJECT_IMAGE2D, [5, 3, 1]),
    (CL_MEM_OBJECT_IMAGE2D_ARRAY, [5, 3, 2]),
    (CL_MEM_OBJECT_IMAGE3D, [5, 3, 2]),
];

#[test]
fn every_type_of_image_is_written_filled_copied_and_mapped() {
    let queue = queue();
    for (kind, size) in SHAPES {
        let [image, copy] = [(); 2].map(|()| context().image(kind, BYTES, size).unwrap());
        let mut pixels: Vec<u8> = (0..size.iter().product::<usize>() as u8).collect();
        let (raw, last) = (queue.raw(), size.map(|side| side - 1));
        let (corner, whole, one) = ([0; 3].as_ptr(), size.as_ptr(), [1; 3].as_ptr());
        queue.write_image(&image, &pixels).unwrap();
        assert_code!(
            CL_SUCCESS,
            clEnqueueFillImage(
                raw,
                image.raw(),
                [99u32; 4].as_ptr().cast(),
                last.as_ptr(),
                one,
                0,
                null(),
                null_mut()
            )
        );
        *pixels.last_mut().unwrap() = 99;

        let linear = context().empty_buffer(pixels.len()).unwrap();
        assert_code!(
            CL_SUCCESS,
            clEnqueueCopyImage(raw, image.raw(), copy.raw(), corner, corner, whole, 0, null(), null_mut())
        );
        assert_code!(
            CL_SUCCESS,
            clEnqueueCopyImageToBuffer(
                raw,
                copy.raw(),
                linear.raw(),
                corner,
                whole,
                0,
                0,
                null(),
                null_mut()
            )
        );
        assert_eq!(contents::<u8>(&queue, &linear), pixels, "{kind:#x}");

        let (mut row_pitch, mut slice_pitch) = (0, 1);
        let mapped = unsafe {
            call!(new clEnqueueMapImage(raw, copy.raw(), CL_TRUE, CL_MAP_READ, last.as_ptr(), one, &mut row_pitch, &mut slice_pitch, 0, null(), null_mut()))
        };
        assert_eq!((unsafe { *mapped.unwrap().cast::<u8>() }, row_pitch), (99, 5));
        assert_eq!(slice_pitch, copy.info::<usize>(CL_IMAGE_SLICE_PITCH).unwrap());
        assert_code!(
            CL_INVALID_VALUE,
            clEnqueueCopyImage(
                raw,
                image.raw(),
                copy.raw(),
                corner,
                last.as_ptr(),
                whole,
                0,
                null(),
                null_mut()
            )
        );
    }
}

#[test]
fn a_buffer_image_shares_its_buffer() {
    let (queue, buffer) = (queue(), context().buffer(&[1u8, 2, 3, 4]).unwrap());
    let format = cl_image_format { image_channel_order: BYTES.0, image_channel_data_type: BYTES.1 };
    let zero: cl_image_desc = unsafe { std::mem::zeroed() };
    let desc = cl_image_desc {
        image_type: CL_MEM_OBJECT_IMAGE1D_BUFFER,
        image_width: 4,
        buffer: buffer.raw(),
        ..zero
    };
    let create = |desc| unsafe {
        call!(new clCreateImage(context().raw(), 0, &format, &desc, null_mut()))
            .map(|raw| Image::from_raw(raw))
    };
    let image = create(desc).unwrap();
    assert_eq!(image.info::<usize>(CL_IMAGE_BUFFER).unwrap(), buffer.raw() as usize);
    queue.write_image(&image, &[9u8, 8, 7, 6]).unwrap();
    assert_eq!(contents::<u8>(&queue, &buffer), [9, 8, 7, 6]);

    assert_eq!(code(create(cl_image_desc { buffer: queue.raw(), ..desc })), CL_INVALID_IMAGE_DESCRIPTOR);
    assert_eq!(code(create(cl_image_desc { num_samples: 1, ..desc })), CL_INVALID_IMAGE_DESCRIPTOR);
    assert_eq!(code(create(cl_image_desc { image_width: 5, ..desc })), CL_INVALID_IMAGE_SIZE);
    assert_code!(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, new clCreateImage(context().raw(), 0, null(), &desc, null_mut()));
    assert_code!(CL_INVALID_IMAGE_DESCRIPTOR, new clCreateImage(context().raw(), 0, &format, null(), null_mut()));
    assert_code!(CL_INVALID_IMAGE_SIZE, new clCreateImage2D(context().raw(), 0, &format, 4, 4, 8, null_mut()));
    assert_code!(CL_INVALID_IMAGE_SIZE, new clCreateImage3D(context().raw(), 0, &format, 4, 4, 1, 0, 0, null_mut()));
    assert_code!(
        CL_INVALID_MEM_OBJECT,
        clGetImageInfo(buffer.raw(), CL_IMAGE_WIDTH, 0, null_mut(), null_mut())
    );
}

#[test]
fn every_listed_format_can_be_created() {
    let (mut formats, mut count) = ([[0u32; 2]; 512], 0);
    assert_code!(
        CL_SUCCESS,
        clGetSupportedImageFormats(
            context().raw(),
            0,
            CL_MEM_OBJECT_IMAGE2D,
            512,
            formats.as_mut_ptr().cast(),
            &mut count
        )
    );
    let formats = &formats[..count as usize];
    assert!([CL_R, CL_RG, CL_RGBA, CL_BGRA].iter().all(|&order| formats.contains(&[order, CL_UNORM_INT8])));
    for &format in formats {
        let image = context().image(CL_MEM_OBJECT_IMAGE2D, format.into(), [2, 2, 1]).unwrap();
        assert_eq!(image.info::<[u32; 2]>(CL_IMAGE_FORMAT).unwrap(), format);
    }
}

#[test]
fn sampler_properties_have_defaults_and_are_kept() {
    let create = |list: &[u64]| unsafe {
        call!(new clCreateSamplerWithProperties(context().raw(), list.as_ptr()))
            .map(|raw| client::Sampler::from_raw(raw))
    };
    let list = [CL_SAMPLER_FILTER_MODE.into(), CL_FILTER_LINEAR.into(), 0];
    let sampler = create(&list).unwrap();
    let modes = [CL_SAMPLER_NORMALIZED_COORDS, CL_SAMPLER_ADDRESSING_MODE, CL_SAMPLER_FILTER_MODE];
    assert_eq!(
        modes.map(|name| sampler.info::<u32>(name).unwrap()),
        [CL_TRUE, CL_ADDRESS_CLAMP, CL_FILTER_LINEAR]
    );
    assert_eq!(sampler.info_list::<u64>(CL_SAMPLER_PROPERTIES).unwrap(), list);
    assert_eq!(code(create(&[list[0], list[1] | 1 << 32, 0])), CL_INVALID_VALUE);
    assert_eq!(code(context().sampler(true, 0, CL_FILTER_LINEAR)), CL_INVALID_VALUE);
}

/// A 2D image over `parent`.
fn view(parent: Handle, format: (u32, u32), [width, height, row_pitch]: [usize; 3]) -> client::Result<Image> {
    let format = cl_image_format { image_channel_order: format.0, image_channel_data_type: format.1 };
    let desc = cl_image_desc {
        image_type: CL_MEM_OBJECT_IMAGE2D,
        image_width: width,
        image_height: height,
        image_row_pitch: row_pitch,
        buffer: parent,
        ..unsafe { std::mem::zeroed() }
    };
    unsafe {
        call!(new clCreateImage(context().raw(), 0, &format, &desc, null_mut()))
            .map(|raw| Image::from_raw(raw))
    }
}

#[test]
fn a_2d_image_lies_in_a_buffer_with_its_pitch() {
    let (queue, buffer, shorts) = (queue(), context().buffer(&[0u16; 6]).unwrap(), (CL_R, CL_UNSIGNED_INT16));
    let image = view(buffer.raw(), shorts, [2, 2, 6]).unwrap();
    queue.write_image(&image, &[1u16, 2, 3, 4]).unwrap();
    assert_eq!(contents::<u16>(&queue, &buffer), [1, 2, 0, 3, 4, 0]);
    assert_eq!(image.info::<usize>(CL_IMAGE_BUFFER).unwrap(), buffer.raw() as usize);
    for (shape, expected) in [
        ([3, 2, 0], CL_SUCCESS),
        ([2, 2, 8], CL_INVALID_IMAGE_SIZE),
        ([2, 2, 5], CL_INVALID_IMAGE_FORMAT_DESCRIPTOR),
        ([2, 2, 2], CL_INVALID_IMAGE_DESCRIPTOR),
    ] {
        assert_eq!(code(view(buffer.raw(), shorts, shape)), expected, "{shape:?}");
    }
}

#[test]
fn an_image_is_viewed_as_depth_and_filled_with_one_float() {
    let (queue, depth) = (queue(), (CL_DEPTH, CL_FLOAT));
    let red = context().image(CL_MEM_OBJECT_IMAGE2D, (CL_R, CL_FLOAT), [2, 1, 1]).unwrap();
    let image = view(red.raw(), depth, [2, 1, 0]).unwrap();
    let (color, origin, region) = ([0.25f32], [1, 0, 0], [1; 3]);
    assert_code!(
        CL_SUCCESS,
        clEnqueueFillImage(
            queue.raw(),
            image.raw(),
            color.as_ptr().cast(),
            origin.as_ptr(),
            region.as_ptr(),
            0,
            null(),
            null_mut()
        )
    );
    let mut pixels = [9.0f32; 2];
    queue.read_image(&red, &mut pixels).unwrap();
    assert_eq!(pixels, [0.0, 0.25]);

    assert_eq!(code(view(red.raw(), depth, [1, 1, 0])), CL_INVALID_IMAGE_DESCRIPTOR);
    assert_eq!(
        code(view(red.raw(), (CL_RGBA, CL_UNORM_INT8), [2, 1, 0])),
        CL_INVALID_IMAGE_FORMAT_DESCRIPTOR
    );
    assert_eq!(code(context().image(CL_MEM_OBJECT_IMAGE3D, depth, [2; 3])), CL_IMAGE_FORMAT_NOT_SUPPORTED);
    let program = context().build("kernel void k(image2d_depth_t image) {}", "-cl-std=CL3.0").unwrap();
    let mut kernel = program.kernel("k").unwrap();
    assert_eq!(
        [&image, &red].map(|image| code(kernel.set_arg(0, image.into()))),
        [CL_SUCCESS, CL_INVALID_MEM_OBJECT]
    );
}

#[test]
fn regions_side_by_side_can_both_be_mapped_for_writing() {
    let (queue, image) = (queue(), context().image(CL_MEM_OBJECT_IMAGE2D, BYTES, [4, 4, 1]).unwrap());
    let map = |origin: [usize; 3], region: [usize; 3]| {
        code(unsafe {
            call!(new clEnqueueMapImage(queue.raw(), image.raw(), CL_TRUE, CL_MAP_WRITE, origin.as_ptr(), region.as_ptr(), &mut 0, null_mut(), 0, null(), null_mut()))
        })
    };
    assert_eq!([map([0; 3], [2, 4, 1]), map([2, 0, 0], [2, 2, 1])], [CL_SUCCESS; 2]);
    assert_eq!(map([1, 3, 0], [2, 1, 1]), CL_INVALID_OPERATION);
}
