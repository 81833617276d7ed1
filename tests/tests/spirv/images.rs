//! Images and samplers.

use oxalis_tests::sys::*;
use oxalis_tests::{context, object, output, queue};

use crate::{build, kernel};

pub fn sampling() -> String {
    "Capability ImageBasic; Capability LiteralSampler
     %layers = TypeImage void 1 0 1 0 0 0 ReadOnly; %sampler = TypeSampler; %both = TypeSampledImage %layers
     %smooth = ConstantSampler %sampler ClampToEdge 1 Linear; %facts = TypeStruct f32x4 i32x3 i32 i32"
        .to_owned()
        + &kernel(
            "global*%facts %out, %layers %image",
            "%pair = SampledImage %both %image %smooth
             %colour = ImageSampleExplicitLod f32x4 %pair f32x3:0.5,0.5,2 2 f32:0
             %same = Image %layers %pair; %size = ImageQuerySizeLod i32x3 %same i32:0
             %order = ImageQueryOrder i32 %image; %format = ImageQueryFormat i32 %image
             %all = CompositeConstruct %facts %colour %size %order %format; Store %out %all",
        )
}

#[test]
fn an_array_is_sampled_and_described() {
    let image = context().image(CL_MEM_OBJECT_IMAGE2D_ARRAY, (CL_RG, CL_FLOAT), [2, 1, 3]).unwrap();
    queue().write_image(&image, &Vec::from_iter((0..12u8).map(f32::from))).unwrap().wait().unwrap();
    let mut found = [0u32; 12];
    build(&sampling()).run("k", 1, [output(&mut found), object(&image)]);
    assert_eq!(found[..4], [9.0, 10.0, 0.0, 1.0].map(f32::to_bits));
    assert_eq!((&found[4..7], &found[8..10]), (&[2, 1, 3][..], &[2, 14][..]));
}

#[test]
fn integer_texels_take_the_sign_of_their_channels() {
    let text =
        "Capability ImageBasic; Capability ImageReadWrite; %flat = TypeImage void 1 0 0 0 0 0 ReadWrite"
            .to_owned()
            + &kernel(
                "global*i32x4 %out, %flat %image",
                "ImageWrite %image i32x2:0,0 i32x4:200,-3,7,999; MemoryBarrier i32:4 i32:2064
             %texel = ImageRead i32x4 %image i32x2:0,0; Store %out %texel",
            );
    let built = build(&text);
    for (channels, expected) in [(CL_SIGNED_INT8, [127, -3, 7, 127]), (CL_UNSIGNED_INT8, [200, 255, 7, 255])]
    {
        let image = context().image(CL_MEM_OBJECT_IMAGE2D, (CL_RGBA, channels), [1, 1, 1]).unwrap();
        let mut found = [0; 4];
        built.run("k", 1, [output(&mut found), object(&image)]);
        assert_eq!(found, expected);
    }
}
