//! Image queries, reads and writes.

use oxalis_tests::client::{Image, Pod};
use oxalis_tests::sys::*;
use oxalis_tests::{build, context, input, object, output, queue, run};

fn image<T: Pod>(kind: u32, format: (u32, u32), size: [usize; 3], pixels: &[T]) -> Image {
    let image = context().image(kind, format, size).unwrap();
    queue().write_image(&image, pixels).unwrap();
    image
}

/// Two pixels to a row, two rows to a slice, and the value 10 * (x + 2y + 4z + 1) in each.
fn ramp(kind: u32, size: [usize; 3]) -> Image {
    let pixels: Vec<_> = (1..=size.iter().product()).map(|n: usize| 10.0 * n as f32).collect();
    image(kind, (CL_R, CL_FLOAT), size, &pixels)
}

#[test]
fn samplers_address_and_filter() {
    let source =
        "kernel void k(read_only image2d_t image, sampler_t sampler, global float2 *at, global float *out) {
        out[get_global_id(0)] = read_imagef(image, sampler, at[get_global_id(0)]).x;
    }";
    let (program, image) = (build(source, ""), ramp(CL_MEM_OBJECT_IMAGE2D, [2, 2, 1]));
    let points = [[0.5_f32, 0.5], [0.0, 0.25], [1.25, 0.75], [-0.25, -0.75]];
    for (addressing, filter, expected) in [
        (CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_NEAREST, [40.0, 10.0, 40.0, 10.0]),
        (CL_ADDRESS_CLAMP, CL_FILTER_NEAREST, [40.0, 10.0, 0.0, 0.0]),
        (CL_ADDRESS_REPEAT, CL_FILTER_NEAREST, [40.0, 10.0, 30.0, 20.0]),
        (CL_ADDRESS_MIRRORED_REPEAT, CL_FILTER_NEAREST, [40.0, 10.0, 40.0, 30.0]),
        (CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_LINEAR, [25.0, 10.0, 40.0, 10.0]),
        (CL_ADDRESS_CLAMP, CL_FILTER_LINEAR, [25.0, 5.0, 0.0, 0.0]),
        (CL_ADDRESS_REPEAT, CL_FILTER_LINEAR, [25.0, 15.0, 30.0, 20.0]),
        (CL_ADDRESS_MIRRORED_REPEAT, CL_FILTER_LINEAR, [25.0, 10.0, 40.0, 30.0]),
    ] {
        let sampler = context().sampler(true, addressing, filter).unwrap();
        let mut out = [0_f32; 4];
        program.run("k", 4, [object(&image), object(&sampler), input(&points), output(&mut out)]);
        assert_eq!(out, expected, "addressing {addressing:#x}, filter {filter:#x}");
    }
}

#[test]
fn volumes_blend_slices_and_arrays_pick_a_layer() {
    let source = "const sampler_t linear = CLK_FILTER_LINEAR | CLK_ADDRESS_CLAMP_TO_EDGE;
    kernel void k(image3d_t volume, image2d_array_t planes, image1d_array_t rows, global float4 *out) {
        out[0] = (float4)(read_imagef(volume, linear, (float4)1).x, read_imagef(planes, linear, (float4)0.75f).x,
                          read_imagef(rows, linear, (float2)(1, 99)).x, read_imagef(volume, (int4)(0, 1, 1, 9)).x);
        out[1] = (float4)(get_image_depth(volume), get_image_dim(planes).y, get_image_array_size(rows),
                          get_image_channel_order(rows) == CLK_R && get_image_channel_data_type(rows) == CLK_FLOAT);
    }";
    let images = [
        ramp(CL_MEM_OBJECT_IMAGE3D, [2, 2, 4]),
        ramp(CL_MEM_OBJECT_IMAGE2D_ARRAY, [2, 2, 2]),
        ramp(CL_MEM_OBJECT_IMAGE1D_ARRAY, [2, 3, 1]),
    ];
    let mut out = [0_f32; 8];
    run(source, 1, images.iter().map(object).chain([output(&mut out)]));
    assert_eq!(out, [45.0, 57.5, 55.0, 70.0, 4.0, 2.0, 3.0, 1.0]);
}

/// Writes a colour to a one-pixel image and far outside it. Gives the pixel, its colour, and the border's.
fn round_trip<T: Pod>(
    suffix: &str,
    format: (u32, u32),
    pixel_size: usize,
    colour: [T; 4],
) -> (Vec<u8>, [[T; 4]; 2]) {
    let source = format!(
        "kernel void k(read_write image2d_t image, global TYPE *colours) {{
            write_image{suffix}(image, (int2)0, colours[0]);
            write_image{suffix}(image, (int2)(-1, 1 << 30), colours[0]);
            atomic_work_item_fence(CLK_IMAGE_MEM_FENCE, memory_order_acq_rel, memory_scope_work_item);
            colours[0] = read_image{suffix}(image, (int2)0);
            colours[1] = read_image{suffix}(image, (int2)(1 << 30, -1));
        }}"
    );
    let element =
        [("f", "float"), ("i", "int"), ("ui", "uint")].iter().find(|(known, _)| *known == suffix).unwrap().1;
    let (mut pixel, mut colours) = (vec![0; pixel_size], [colour; 2]);
    let image = image(CL_MEM_OBJECT_IMAGE2D, format, [1, 1, 1], &pixel);
    build(source, &format!("-cl-std=CL3.0 -DTYPE={element}4")).run(
        "k",
        1,
        [object(&image), output(&mut colours)],
    );
    queue().read_image(&image, &mut pixel).unwrap();
    (pixel, colours)
}

#[test]
fn channel_orders_place_and_default_components() {
    let unit = |byte: u8| f32::from(byte) / 255.0;
    for (order, stored, read, border_alpha) in [
        (CL_RGBA, &[51, 255, 0, 102][..], [51, 255, 0, 102], 0.0),
        (CL_BGRA, &[0, 255, 51, 102], [51, 255, 0, 102], 0.0),
        (CL_ARGB, &[102, 51, 255, 0], [51, 255, 0, 102], 0.0),
        (CL_R, &[51], [51, 0, 0, 255], 1.0),
        (CL_RG, &[51, 255], [51, 255, 0, 255], 1.0),
        (CL_RA, &[51, 102], [51, 0, 0, 102], 0.0),
        (CL_A, &[102], [0, 0, 0, 102], 0.0),
        (CL_INTENSITY, &[51], [51; 4], 0.0),
        (CL_LUMINANCE, &[51], [51, 51, 51, 255], 1.0),
    ] {
        let (pixel, [colour, border]) =
            round_trip("f", (order, CL_UNORM_INT8), stored.len(), [0.2, 7.0, f32::NAN, 0.4]);
        assert_eq!((&pixel[..], border), (stored, [0.0, 0.0, 0.0, border_alpha]), "{order:#x}");
        assert!(colour.iter().zip(read).all(|(lane, byte)| (lane - unit(byte)).abs() < 1e-7), "{order:#x}");
    }
}

#[test]
fn channel_types_saturate() {
    let (signed, unsigned, real) =
        ([-40_000, 200, -5, 1 << 20], [300_u32, 70_000, 5, u32::MAX], [-2.0_f32, 1.0, 0.0, 1e6]);
    assert_eq!(round_trip("i", (CL_RGBA, CL_SIGNED_INT8), 4, signed).1[0], [-128, 127, -5, 127]);
    assert_eq!(round_trip("i", (CL_RGBA, CL_SIGNED_INT16), 8, signed).1[0], [-32768, 200, -5, 32767]);
    assert_eq!(round_trip("i", (CL_RGBA, CL_SIGNED_INT32), 16, signed).1[0], signed);
    assert_eq!(round_trip("ui", (CL_RGBA, CL_UNSIGNED_INT8), 4, unsigned).1[0], [255, 255, 5, 255]);
    assert_eq!(round_trip("ui", (CL_RG, CL_UNSIGNED_INT16), 4, unsigned).1[0], [300, 65535, 0, 1]);
    assert_eq!(round_trip("ui", (CL_R, CL_UNSIGNED_INT32), 4, unsigned).1[0], [300, 0, 0, 1]);
    assert_eq!(round_trip("f", (CL_RGBA, CL_SNORM_INT16), 8, real).1[0], [-1.0, 1.0, 0.0, 1.0]);
    assert_eq!(round_trip("f", (CL_RGBA, CL_HALF_FLOAT), 8, real).1[0], [-2.0, 1.0, 0.0, f32::INFINITY]);
    assert_eq!(round_trip("f", (CL_RGBA, CL_FLOAT), 16, real).1[0], real);
}

/// Code is specialised for formats that a launch's images share, and must not be reused for others.
#[test]
fn one_kernel_reads_any_mixture_of_formats() {
    let source = "kernel void k(image2d_t a, image2d_t b, global float4 *out) {
        out[0] = read_imagef(a, (int2)0);
        out[1] = read_imagef(b, (int2)0);
    }";
    let pixel = |order, channel_type, bytes: &[u8]| {
        image(CL_MEM_OBJECT_IMAGE2D, (order, channel_type), [1, 1, 1], bytes)
    };
    let images = [
        (pixel(CL_R, CL_UNORM_INT8, &[255]), [1.0, 0.0, 0.0, 1.0]),
        (pixel(CL_RG, CL_UNORM_INT8, &[0, 255]), [0.0, 1.0, 0.0, 1.0]),
        (pixel(CL_R, CL_HALF_FLOAT, &[0, 0xc0]), [-2.0, 0.0, 0.0, 1.0]),
        (pixel(CL_BGRA, CL_SNORM_INT8, &[128, 127, 0, 0]), [0.0, 1.0, -1.0, 0.0]),
    ];
    let program = build(source, "");
    for (a, first) in &images {
        for (b, second) in &images {
            let mut out = [[0_f32; 4]; 2];
            program.run("k", 1, [object(a), object(b), output(&mut out)]);
            assert_eq!(out, [*first, *second]);
        }
    }
}

#[test]
fn srgb_is_linear_inside_kernels() {
    let source = "kernel void k(read_only image1d_t from, write_only image1d_t to, global float4 *out) {
        int x = get_global_id(0);
        write_imagef(to, x, out[x] = read_imagef(from, x));
    }";
    let pixels: Vec<_> = (0..=255_u8).map(|byte| [byte, !byte, byte / 2, byte]).collect();
    let [from, to] = [CL_sRGBA, CL_sBGRA]
        .map(|order| image(CL_MEM_OBJECT_IMAGE1D, (order, CL_UNORM_INT8), [256, 1, 1], &pixels));
    let (mut colours, mut written) = ([[0_f32; 4]; 256], [[0_u8; 4]; 256]);
    run(source, 256, [object(&from), object(&to), output(&mut colours)]);
    queue().read_image(&to, &mut written).unwrap();
    let linear = |c: f64| if c <= 0.04045 { c / 12.92 } else { ((c + 0.055) / 1.055).powf(2.4) };
    for ((pixel, colour), [b, g, r, a]) in pixels.into_iter().zip(colours).zip(written) {
        assert_eq!([r, g, b, a], pixel);
        let [r, g, b, a] = pixel.map(|byte| f64::from(byte) / 255.0);
        for (lane, exact) in colour.into_iter().zip([linear(r), linear(g), linear(b), a]) {
            assert!((f64::from(lane) - exact).abs() <= 2e-6 * exact, "{pixel:?} reads as {colour:?}");
        }
    }
    assert_eq!(colours[255][..2], [1.0, 0.0]);
}

#[test]
fn depth_images_hold_one_float() {
    let source =
        "kernel void k(image2d_depth_t plane, write_only image2d_array_depth_t layers, global float4 *out) {
        const sampler_t linear = CLK_FILTER_LINEAR | CLK_ADDRESS_CLAMP;
        write_imagef(layers, (int4)(0, 0, 1, 0), read_imagef(plane, (int2)(1, 0)));
        *out = (float4)(read_imagef(plane, linear, (float2)(2, 0.5f)), get_image_dim(plane).x,
                        get_image_array_size(layers), get_image_channel_order(layers) == CLK_DEPTH);
    }";
    let plane = image(CL_MEM_OBJECT_IMAGE2D, (CL_DEPTH, CL_FLOAT), [2, 1, 1], &[9.0_f32, 0.25]);
    let (mut depths, mut out) = ([7_u16; 3], [0_f32; 4]);
    let layers = image(CL_MEM_OBJECT_IMAGE2D_ARRAY, (CL_DEPTH, CL_UNORM_INT16), [1, 1, 3], &depths);
    run(source, 1, [object(&plane), object(&layers), output(&mut out)]);
    queue().read_image(&layers, &mut depths).unwrap();
    assert_eq!((out, depths), ([0.125, 2.0, 3.0, 1.0], [7, 16384, 7]));
}

#[test]
fn half_colours_are_read_and_written() {
    let source = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
    kernel void k(image2d_t from, write_only image1d_t to) {
        write_imageh(to, 0, read_imageh(from, CLK_FILTER_LINEAR | CLK_ADDRESS_CLAMP, (float2)1));
    }";
    let mut pixel = [0_u16; 4];
    let to = image(CL_MEM_OBJECT_IMAGE1D, (CL_RGBA, CL_HALF_FLOAT), [1, 1, 1], &pixel);
    run(source, 1, [object(&ramp(CL_MEM_OBJECT_IMAGE2D, [2, 2, 1])), object(&to)]);
    queue().read_image(&to, &mut pixel).unwrap();
    assert_eq!(pixel.map(|bits| half::f16::from_bits(bits).to_f32()), [25.0, 0.0, 0.0, 1.0]);
}
