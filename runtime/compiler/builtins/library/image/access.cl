// The image built-ins. An image is the address of an `oxalis_host::image::Descriptor`, read here as words:
// 6 to 8 are the size, 9 is the channel order and 10 the channel type. Array layers are the third axis.

@ E=float,int,uint,half C=int,float
$E4 read_image${image_suffix}(read_only image1d_t image, sampler_t sampler, $C at) {
    return __sample_$E((constant int *)image, (uint)sampler, 0, at);
}

$E4 read_image${image_suffix}(read_only image2d_t image, sampler_t sampler, $C2 at) {
    return __sample_$E((constant int *)image, (uint)sampler, 0, at);
}

$E4 read_image${image_suffix}(read_only image3d_t image, sampler_t sampler, $C4 at) {
    return __sample_$E((constant int *)image, (uint)sampler, 0, at.xyz);
}

$E4 read_image${image_suffix}(read_only image1d_array_t image, sampler_t sampler, $C2 at) {
    return __sample_$E((constant int *)image, (uint)sampler, __layer((constant int *)image, at.y), at.x);
}

$E4 read_image${image_suffix}(read_only image2d_array_t image, sampler_t sampler, $C4 at) {
    return __sample_$E((constant int *)image, (uint)sampler, __layer((constant int *)image, at.z), at.xy);
}

@ E=float,int,uint,half A=read_only,read_write K=image1d_t,image1d_buffer_t
$E4 read_image${image_suffix}($A $K image, int at) { return __sample_$E((constant int *)image, 0u, 0, at); }
$E4 read_image${image_suffix}($A image2d_t image, int2 at) { return __sample_$E((constant int *)image, 0u, 0, at); }
$E4 read_image${image_suffix}($A image3d_t image, int4 at) { return __sample_$E((constant int *)image, 0u, 0, at.xyz); }

$E4 read_image${image_suffix}($A image1d_array_t image, int2 at) {
    return __sample_$E((constant int *)image, 0u, __layer((constant int *)image, at.y), at.x);
}

$E4 read_image${image_suffix}($A image2d_array_t image, int4 at) {
    return __sample_$E((constant int *)image, 0u, __layer((constant int *)image, at.z), at.xy);
}

@ E=float,int,uint,half A=write_only,read_write K=image1d_t,image1d_buffer_t V=image2d_array_t,image3d_t
void write_image${image_suffix}($A $K image, int at, $E4 colour) { __write((constant int *)image, at, colour); }
void write_image${image_suffix}($A image2d_t image, int2 at, $E4 colour) { __write((constant int *)image, at, colour); }
void write_image${image_suffix}($A $V image, int4 at, $E4 colour) { __write((constant int *)image, at.xyz, colour); }

void write_image${image_suffix}($A image1d_array_t image, int2 at, $E4 colour) {
    __write((constant int *)image, (int3)(at.x, 0, at.y), colour);
}

@ A=read_only,write_only,read_write K=image1d_t,image1d_buffer_t,image1d_array_t,image2d_t,image2d_array_t,image3d_t,depth
int get_image_width($A $K image) { return ((constant int *)image)[6]; }
int get_image_channel_order($A $K image) { return ((constant int *)image)[9]; }
int get_image_channel_data_type($A $K image) { return ((constant int *)image)[10]; }

@ A=read_only,write_only,read_write K=image2d_t,image2d_array_t,depth Y=image1d_array_t,image2d_array_t,image2d_array_depth_t
int get_image_height($A $K image) { return ((constant int *)image)[7]; }
int get_image_height($A image3d_t image) { return ((constant int *)image)[7]; }
int get_image_depth($A image3d_t image) { return ((constant int *)image)[8]; }
size_t get_image_array_size($A $Y image) { return ((constant uint *)image)[8]; }
int2 get_image_dim($A $K image) { return __ir_load(int2, (constant int *)image + 6); }
int4 get_image_dim($A image3d_t image) { return (int4)(__ir_load(int3, (constant int *)image + 6), 0); }
